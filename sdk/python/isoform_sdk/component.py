"""Joins a `Provider` to the component's imports and exports. Only a component can import this."""

import json
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_origin

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import http as host
from wit_world.imports import types as wit

from . import http, omitted
from .error import ProviderError
from .provider import Call, Lookup, Provider, Resource, State
from .schema import derive, dump, load

# The host answers `check` and `diff` itself, unless it is too old to.
_OLD_HOST = ProviderError("the provider needs an Isoform that knows `hostPlans`; upgrade Isoform")


def _send(request: http.Request) -> http.Response:
    sent = False
    try:
        headers = list(request.headers.items())
        with host.send(host.Request(request.method, request.url, headers, request.body)) as reply:
            sent = True
            body = b"".join(iter(lambda: reply.read(1 << 18), b""))
            return http.Response(reply.status(), body, dict(reply.headers()))
    except Err as error:
        lost = sent or error.value.kind == wit.DoorErrorKind.INDETERMINATE
        raise ProviderError(error.value.message, indeterminate=lost) from None


def _problems(error: Exception) -> list[wit.Problem]:
    if isinstance(error, ProviderError):
        return [wit.Problem(str(error), error.path, error.help)]
    return [wit.Problem(f"{type(error).__name__}: {error}", None, None)]


class _Replying:
    """Turns an exception into the call's error."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, Exception):
            raise Err(_problems(error))


def _hints(instance: object) -> tuple[Any, ...]:
    """The type arguments that a subclass gave to `Provider`, `Resource` or `Lookup`."""
    for ancestor in type(instance).__mro__:
        for base in getattr(ancestor, "__orig_bases__", ()):
            if get_origin(base) in (Provider, Resource, Lookup):
                return get_args(base)
    raise TypeError(f"the base of {type(instance).__name__} needs type arguments")


def _describe(types: Mapping[str, object]) -> dict[str, Any]:
    return {
        kind: {
            "description": one.__doc__ or "",
            "inputs": derive(_hints(one)[1]),
            "outputs": derive(_hints(one)[2]),
        }
        for kind, one in types.items()
    }


def _value(data: object) -> wit.Value:
    return wit.Value(json.dumps(dump(data)), [], [])


def _state(call: wit.Call, state: State[Any, Any]) -> wit.State:
    inputs = _value(omitted.dump_given(state.inputs))
    return wit.State(call.kind, state.id, inputs, _value(state.outputs), 0, "", [])


def _inputs(one: object, inputs: wit.Value) -> Any:
    return load(_hints(one)[1], json.loads(inputs.json) or {})


def export(provider: Provider[Any]) -> type[exports.Lifecycle]:
    """The entry point, which `app.py` must name `Lifecycle`."""
    http.transport = _send
    (config_type,) = _hints(provider)
    resources, lookups = _describe(provider.resources), _describe(provider.lookups)
    for kind, resource in provider.resources.items():
        resources[kind]["holdsData"] = resource.holds_data
        resources[kind]["restores"] = resource.restores
        omitted.watch(_hints(resource)[1])
    # Made while the component is built, so that a faulty hint fails the build.
    description = {
        "name": provider.name,
        "version": provider.version,
        "description": provider.__doc__ or "",
        "config": derive(config_type),
        "hostPlans": True,
        "grants": provider.grants,
        "resources": resources,
        "lookups": lookups,
    }

    def typed(call: wit.Call) -> Call[Any]:
        options = json.loads(call.options)
        return Call(load(config_type, json.loads(call.context)), options.get("token", ""), options)

    def write(
        call: wit.Call,
        untouched: wit.Existence,
        work: Callable[[Resource[Any, Any, Any], Call[Any]], State[Any, Any] | None],
    ) -> wit.Outcome:
        try:
            state = work(provider.resources[call.kind], typed(call))
            if state is None:
                return wit.Outcome(wit.Progress_Done(), wit.Existence.ABSENT, None)
            return wit.Outcome(wit.Progress_Done(), wit.Existence.EXISTS, _state(call, state))
        except Exception as error:  # noqa: BLE001 - a trap would lose the message
            sure = isinstance(error, ProviderError) and not error.indeterminate
            existence = untouched if sure else wit.Existence.UNKNOWN
            return wit.Outcome(wit.Progress_Failed(_problems(error)), existence, None)

    def read_one(call: wit.Call, id: str) -> wit.Reading:
        try:
            state = provider.resources[call.kind].read(typed(call), id)
            if state is None:
                return wit.Reading_Missing()
            return wit.Reading_Found(wit.Found(_state(call, state), None))
        except Exception as error:  # noqa: BLE001 - the rest of the batch can still be read
            return wit.Reading_Failed(_problems(error))

    class Lifecycle(exports.Lifecycle):
        def describe(self) -> str:
            return json.dumps(description)

        def configure(self, config: wit.Value, options: str) -> wit.Target:
            with _Replying():
                data = json.loads(config.json) or {}
                return wit.Target(provider.identity(load(config_type, data)), json.dumps(data))

        def check(self, call: wit.Call, inputs: wit.Value, old: wit.Value | None) -> wit.Checked:
            raise Err(_problems(_OLD_HOST))

        def diff(self, call: wit.Call, old: wit.State | None, inputs: wit.Value) -> wit.Difference:
            raise Err(_problems(_OLD_HOST))

        def create(self, call: wit.Call, inputs: wit.Value, plan: str) -> wit.Outcome:
            return write(call, wit.Existence.ABSENT, lambda r, c: r.create(c, _inputs(r, inputs)))

        def update(
            self, call: wit.Call, old: wit.State, inputs: wit.Value, plan: str
        ) -> wit.Outcome:
            return write(
                call, wit.Existence.EXISTS, lambda r, c: r.update(c, old.id, _inputs(r, inputs))
            )

        def delete(self, call: wit.Call, old: wit.State) -> wit.Outcome:
            return write(call, wit.Existence.EXISTS, lambda r, c: r.delete(c, old.id))

        def advance(self, call: wit.Call, state: wit.State, cursor: str) -> wit.Outcome:
            # Writes are complete when they return.
            return wit.Outcome(wit.Progress_Done(), wit.Existence.EXISTS, None)

        def read(self, call: wit.Call, batch: list[wit.State]) -> list[wit.Reading]:
            return [read_one(call, state.id) for state in batch]

        def find(self, call: wit.Call, inputs: wit.Value) -> wit.Finding:
            with _Replying():
                resource = provider.resources[call.kind]
                try:
                    state = resource.find(typed(call), _inputs(resource, inputs))
                except NotImplementedError:
                    return wit.Finding_Undecided(f"the provider cannot search for a `{call.kind}`")
                return wit.Finding_Found(_state(call, state)) if state else wit.Finding_Absent()

        def upgrade(self, call: wit.Call, old: wit.State) -> wit.State:
            return old

        def lookup(self, call: wit.Call, inputs: wit.Value) -> wit.Value:
            with _Replying():
                if json.loads(call.options).get("purpose"):
                    raise ProviderError(f"a `{call.kind}` has no manifests to render")
                one = provider.lookups[call.kind]
                return _value(one.lookup(typed(call), _inputs(one, inputs)))

    return Lifecycle
