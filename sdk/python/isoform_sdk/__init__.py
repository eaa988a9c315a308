"""Write an Isoform provider in Python.

Subclass `Resource` for each type and list the types in a `Provider`. Schemas are derived from
dataclasses. `isoform_sdk.component.export` makes the component's entry point.
"""

from . import http
from .error import ProviderError
from .provider import Call, Lookup, Provider, Resource, State
from .schema import CREDENTIAL, REPLACE, SECRET, SERVER_DEFAULT, STABLE, URL, WRITE_ONLY, env

__all__ = [
    "CREDENTIAL",
    "REPLACE",
    "SECRET",
    "SERVER_DEFAULT",
    "STABLE",
    "URL",
    "WRITE_ONLY",
    "Call",
    "Lookup",
    "Provider",
    "ProviderError",
    "Resource",
    "State",
    "env",
    "http",
]
