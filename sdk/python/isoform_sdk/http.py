"""Requests to granted hosts. The host adds credentials."""

import json as _json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .error import ProviderError


@dataclass
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def json(self) -> Any:
        """The body of a success, or None if it is empty. Any other status raises."""
        if not 200 <= self.status < 300:
            text = self.body[:500].decode(errors="replace")
            message = f"the service returned {self.status}: {text}"
            raise ProviderError(message, indeterminate=self.status >= 500)
        return _json.loads(self.body) if self.body else None


def _no_host(request: Request) -> Response:
    raise ProviderError(f"no host to send {request.url} to: patch `isoform_sdk.http.transport`")


transport: Callable[[Request], Response] = _no_host
"""What carries requests: the host in a component, and what a test puts here outside one."""


def send(
    method: str,
    url: str,
    *,
    json: object = None,
    body: bytes = b"",
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Sends a request. Any status is a response, not an error."""
    named = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        body = _json.dumps(json).encode()
        named.setdefault("content-type", "application/json")
    return transport(Request(method, url, named, body))
