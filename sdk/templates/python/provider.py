"""An Isoform provider for a service that keeps notes."""

from dataclasses import dataclass
from typing import Annotated, Any

from isoform_sdk import CREDENTIAL, REPLACE, STABLE, URL, Call, Provider, Resource, State, env, http


@dataclass
class Config:
    url: Annotated[str, URL, env("ACME_URL")]
    # The host adds it to each request. This code never sees it.
    token: Annotated[str | None, CREDENTIAL, env("ACME_TOKEN")]

    def send(self, method: str, path: str, json: object = None) -> http.Response:
        return http.send(method, self.url.rstrip("/") + path, json=json)


@dataclass
class Inputs:
    name: Annotated[str, REPLACE]
    text: str = ""


@dataclass
class Outputs:
    id: Annotated[str, STABLE]


def state(note: dict[str, Any]) -> State[Inputs, Outputs]:
    """The inputs are the live ones, so that a change made elsewhere shows as drift."""
    return State(note["id"], Inputs(note["name"], note["text"]), Outputs(note["id"]))


class Note(Resource[Config, Inputs, Outputs]):
    """A named piece of text."""

    def create(self, call: Call[Config], inputs: Inputs) -> State[Inputs, Outputs]:
        # `find` looks for the mark, should the reply be lost.
        body = {"name": inputs.name, "text": inputs.text, "mark": call.token}
        return state(call.config.send("POST", "/notes", body).json())

    def read(self, call: Call[Config], id: str) -> State[Inputs, Outputs] | None:
        response = call.config.send("GET", f"/notes/{id}")
        return None if response.status == 404 else state(response.json())

    def update(self, call: Call[Config], id: str, inputs: Inputs) -> State[Inputs, Outputs]:
        return state(call.config.send("PUT", f"/notes/{id}", {"text": inputs.text}).json())

    def delete(self, call: Call[Config], id: str) -> None:
        response = call.config.send("DELETE", f"/notes/{id}")
        if response.status != 404:
            response.json()

    def find(self, call: Call[Config], inputs: Inputs) -> State[Inputs, Outputs] | None:
        notes = call.config.send("GET", f"/notes?mark={call.token}").json()
        return state(notes[0]) if notes else None


class Service(Provider[Config]):
    """Notes"""

    def __init__(self) -> None:
        self.name = "acme"
        self.version = "0.1.0"
        self.grants = {
            "http": [{"property": "url", "auth": {"scheme": "bearer", "token": "token"}}],
        }
        self.resources = {"Note": Note()}

    def identity(self, config: Config) -> str:
        return str(config.send("GET", "/account").json()["id"])
