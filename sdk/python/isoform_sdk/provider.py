"""What an author subclasses. Every call runs in a fresh instance: nothing else survives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Config = TypeVar("Config")
Inputs = TypeVar("Inputs")
Outputs = TypeVar("Outputs")


@dataclass
class Call(Generic[Config]):
    """What every call carries."""

    config: Config
    """The provider's configuration. Credentials are None: only the host has them."""
    token: str = ""
    """Differs for each object that is created. Put it on the object, so that `find` can tell."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """All of the call's options, such as `owner` and `stack`."""


@dataclass
class State(Generic[Inputs, Outputs]):
    """An object as it is now. An input that is None or not given keeps its declared value."""

    id: str
    inputs: Inputs
    outputs: Outputs


class Resource(ABC, Generic[Config, Inputs, Outputs]):
    """One type of resource. The subclass's docstring describes it to users."""

    holds_data: bool = False
    """Deleting or replacing one loses data, so the user must ask for that by name."""
    restores: bool = False
    """In a rollback it goes by the option `restore`: it reads no file and runs nothing again."""

    @abstractmethod
    def create(self, call: Call[Config], inputs: Inputs) -> State[Inputs, Outputs]:
        """Makes the object."""

    @abstractmethod
    def read(self, call: Call[Config], id: str) -> State[Inputs, Outputs] | None:
        """The live object, or None if the service says that there is none."""

    @abstractmethod
    def update(self, call: Call[Config], id: str, inputs: Inputs) -> State[Inputs, Outputs]:
        """Changes the object. It must be safe to repeat."""

    @abstractmethod
    def delete(self, call: Call[Config], id: str) -> None:
        """Removes the object. One that is already gone counts as deleted."""

    def find(self, call: Call[Config], inputs: Inputs) -> State[Inputs, Outputs] | None:
        """The object that bears `call.token`. Without this, the user settles a lost create."""
        raise NotImplementedError


class Lookup(ABC, Generic[Config, Inputs, Outputs]):
    """One data source."""

    @abstractmethod
    def lookup(self, call: Call[Config], inputs: Inputs) -> Outputs | None:
        """The outputs, or None if nothing matches."""


class Provider(Generic[Config]):
    """A provider and its types."""

    name: str
    version: str
    grants: Mapping[str, Any] = {}
    resources: Mapping[str, Resource[Config, Any, Any]] = {}
    lookups: Mapping[str, Lookup[Config, Any, Any]] = {}

    def identity(self, config: Config) -> str:
        """Text that is equal for any two configurations that reach the same objects."""
        return ""
