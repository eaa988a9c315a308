"""The `check` and `diff` that follow from a derived schema. `unknown` holds JSON pointers."""

from collections.abc import Iterator
from typing import Any

from .schema import Schema


def _below(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _entries(data: Any) -> dict[Any, Any]:
    if isinstance(data, list):
        return dict(enumerate(data))
    return data if isinstance(data, dict) else {}


def _child(schema: Schema, key: str | int) -> Schema:
    other = schema.get("items") or schema.get("additionalProperties") or {}
    child: Schema = schema.get("properties", {}).get(key, other)
    return child


def fill(schema: Schema, data: Any, unknown: list[str], pointer: str = "") -> None:
    """Adds the default of each property that is missing from an object that is there."""
    if isinstance(data, dict) and pointer not in unknown:
        for key, child in schema.get("properties", {}).items():
            if "default" in child:
                data.setdefault(key, child["default"])
    for key, item in _entries(data).items():
        fill(_child(schema, key), item, unknown, _below(pointer, key))


def replacements(
    schema: Schema, old: Any, new: Any, unknown: list[str], pointer: str = "", path: str = ""
) -> Iterator[tuple[str, bool]]:
    """The path of each change under `x-replace`, and whether the change is certain."""
    known = not any(f"{mark}/".startswith(f"{pointer}/") for mark in unknown)
    if known and old == new:
        return
    if schema.get("x-replace"):
        yield path, known
        return
    before, after = _entries(old), _entries(new)
    for key in {**schema.get("properties", {}), **before, **after}:
        inner = _below(pointer, key)
        hidden = [inner] if pointer in unknown and key not in after else []
        place = f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}".lstrip(".")
        yield from replacements(
            _child(schema, key), before.get(key), after.get(key), unknown + hidden, inner, place
        )
