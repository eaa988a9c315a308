"""JSON Schemas from type hints. A dict in `Annotated` adds its keywords to the schema."""

from dataclasses import MISSING, asdict, fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

Schema = dict[str, Any]

REPLACE: Schema = {"x-replace": True}
STABLE: Schema = {"x-stable": True}
SECRET: Schema = {"x-secret": True}
WRITE_ONLY: Schema = {"x-write-only": True}
SERVER_DEFAULT: Schema = {"x-server-default": True}
URL: Schema = {"x-url": True}
CREDENTIAL: Schema = {"x-credential": True}

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def env(*names: str) -> Schema:
    """Makes a config field default to the first of these variables that is set."""
    return {"x-env": list(names)}


def _optional(hint: Any) -> Any:
    """The `T` of `T | None`; None for any other hint."""
    args = get_args(hint)
    if get_origin(hint) in (Union, UnionType) and len(args) == 2 and NoneType in args:
        return next(arg for arg in args if arg is not NoneType)
    return None


def derive(hint: Any) -> Schema:
    """The schema of a scalar, `Literal`, list, dict, `T | None` or dataclass."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        marks = [mark for mark in args[1:] if isinstance(mark, dict)]
        return derive(args[0]) | {key: value for mark in marks for key, value in mark.items()}
    if origin is Literal:
        return {"enum": list(args)}
    if origin is list:
        return {"type": "array", "items": derive(args[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": derive(args[1])}
    if inner := _optional(hint):
        return derive(inner)
    if hint is Any:
        return {}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if not is_dataclass(hint):
        raise TypeError(f"{hint} has no JSON Schema")
    hints = get_type_hints(hint, include_extras=True)
    properties, required = {}, []
    for field in fields(hint):
        properties[field.name] = derive(hints[field.name])
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if default is MISSING:
            required.append(field.name)
        elif default is not None:
            properties[field.name]["default"] = dump(default)
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": required}


def load(hint: Any, data: Any) -> Any:
    """Builds the dataclasses in `hint`. A required field that is absent becomes None."""
    origin, args = get_origin(hint), get_args(hint)
    if data is None:
        return None
    if origin is list:
        return [load(args[0], item) for item in data]
    if origin is dict:
        return {key: load(args[1], item) for key, item in data.items()}
    if inner := _optional(hint):
        return load(inner, data)
    if not (isinstance(hint, type) and is_dataclass(hint)):
        return data
    hints = get_type_hints(hint)
    given = [
        field.name
        for field in fields(hint)
        if field.name in data or (field.default is MISSING and field.default_factory is MISSING)
    ]
    return hint(**{name: load(hints[name], data.get(name)) for name in given})


def dump(value: Any) -> Any:
    """Turns dataclasses into dicts, without their fields that are None."""
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None})
    if isinstance(value, list):
        return [dump(item) for item in value]
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    return value
