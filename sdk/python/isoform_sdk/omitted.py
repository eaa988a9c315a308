"""Tells a field that was left out of a dataclass from one that was given its default value.

`read` returns `Inputs(name)` because the service never reports `auto_init`. To pass the default
on as the live value would show drift, and might replace the object.
"""

from copy import deepcopy
from dataclasses import fields, is_dataclass
from inspect import signature
from typing import Any, get_args, get_type_hints

from .schema import dump

_watched: set[type] = set()
# By `id`: the instance, which keeps that id taken, and the defaults that it got.
_defaults: dict[int, tuple[object, dict[str, Any]]] = {}


def watch(hint: Any) -> None:
    """Has each dataclass in `hint` note the arguments that its instances are made without."""
    for arg in get_args(hint):
        watch(arg)
    if not (isinstance(hint, type) and is_dataclass(hint)) or hint in _watched:
        return
    _watched.add(hint)
    initialise: Any = hint.__init__
    parameters = signature(initialise)

    def noting(self: Any, /, *args: Any, **keywords: Any) -> None:
        initialise(self, *args, **keywords)
        given = parameters.bind(self, *args, **keywords).arguments
        names = [field.name for field in fields(self) if field.init and field.name not in given]
        _defaults[id(self)] = (self, {name: deepcopy(getattr(self, name)) for name in names})

    hint.__init__ = noting  # type: ignore[assignment, method-assign]
    for inner in get_type_hints(hint).values():
        watch(inner)


def dump_given(value: Any) -> Any:
    """Turns dataclasses into dicts, without the fields that are None or were never set."""
    if is_dataclass(value) and not isinstance(value, type):
        _, defaults = _defaults.get(id(value), (value, {}))
        pairs = ((field.name, getattr(value, field.name)) for field in fields(value))
        return {k: dump_given(v) for k, v in pairs if v is not None and v != defaults.get(k)}
    if isinstance(value, list):
        # The host pairs items by position at best, so they keep their defaults.
        return dump(value)
    if isinstance(value, dict):
        return {key: dump_given(item) for key, item in value.items()}
    return value
