/** Joins a provider to the component's imports and exports. Only a component can import this. */

import host from "isoform:provider/http@0.1.0";

import { finished, ProviderError } from "./error.js";
import * as http from "./http.js";
import type { Call, Provider, State } from "./provider.js";
import { decode, encode } from "./utf8.js";

interface Value {
  json: string;
  unknown: string[];
  secret: string[];
}

interface RawCall {
  kind: string;
  context: string;
  options: string;
}

interface Stored {
  id: string;
}

function send({ method, url, headers, body }: http.Request): http.Response {
  let sent = false;
  try {
    const reply = host.send({ method, url, headers: Object.entries(headers), body: encode(body) });
    sent = true;
    const chunks = [];
    for (let chunk; (chunk = reply.read(1 << 16)).length > 0; ) chunks.push(chunk);
    return new http.Response(reply.status(), decode(chunks), Object.fromEntries(reply.headers()));
  } catch (error) {
    const { payload } = error as { payload?: { kind: string; message: string } };
    if (!payload) throw error;
    const indeterminate = sent || payload.kind === "indeterminate";
    throw new ProviderError(payload.message, { indeterminate });
  }
}

function problems(error: unknown) {
  const ours = error instanceof ProviderError ? error : new ProviderError(String(error));
  const { path = null, help = null } = ours.details;
  return [{ message: ours.message, path, help }];
}

/** Turns an exception into the call's error. */
function reply<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw Object.assign(new Error("the call failed"), { payload: problems(error) });
  }
}

function parse(value: Value): unknown {
  return JSON.parse(value.json) ?? {};
}

function value(data: unknown): Value {
  return { json: JSON.stringify(data ?? null), unknown: [], secret: [] };
}

function store({ kind }: RawCall, { id, inputs, outputs }: State<unknown, unknown>) {
  const rest = { schemaVersion: 0, private: "", members: [] };
  return { kind, id, inputs: value(inputs), outputs: value(outputs), ...rest };
}

/** The host answers `check` and `diff` itself, unless it is too old to. */
function oldHost(): never {
  throw new ProviderError("the provider needs an Isoform that knows `hostPlans`; upgrade Isoform");
}

/** `untouched` is the object's existence if the write fails without effect. */
function write(call: RawCall, untouched: string, work: () => State<unknown, unknown> | null) {
  try {
    const state = finished(work());
    const existence = state ? "exists" : "absent";
    return { progress: { tag: "done" }, existence, state: state && store(call, state) };
  } catch (error) {
    const sure = error instanceof ProviderError && !error.details.indeterminate;
    const progress = { tag: "failed", val: problems(error) };
    return { progress, existence: sure ? untouched : "unknown", state: null };
  }
}

function named<T>(types: Record<string, T> | undefined, { kind }: RawCall): T {
  const found = types?.[kind];
  if (!found) throw new ProviderError(`the provider has no type \`${kind}\``);
  return found;
}

/** What the entry module must export as `lifecycle`. */
export function component<Config>(provider: Provider<Config>) {
  http.setTransport(send);
  const resource = (call: RawCall) => named(provider.resources, call);
  const typed = (call: RawCall): Call<Config> => {
    const options = JSON.parse(call.options) as { token?: string };
    return { config: JSON.parse(call.context) as Config, token: options.token ?? "", options };
  };

  return {
    // JSON leaves the functions out.
    describe: () => JSON.stringify({ ...provider, hostPlans: true }),

    configure: (config: Value) =>
      reply(() => {
        const data = parse(config) as Config;
        return { identity: finished(provider.identity?.(data)) ?? "", context: JSON.stringify(data) };
      }),

    check: () => reply(oldHost),
    diff: () => reply(oldHost),

    create: (call: RawCall, inputs: Value) =>
      write(call, "absent", () => resource(call).create(typed(call), parse(inputs))),

    update: (call: RawCall, old: Stored, inputs: Value) =>
      write(call, "exists", () => resource(call).update(typed(call), old.id, parse(inputs))),

    delete: (call: RawCall, old: Stored) =>
      write(call, "exists", () => {
        // The type `void` admits any result.
        const one: { delete(call: Call<Config>, id: string): unknown } = resource(call);
        finished(one.delete(typed(call), old.id));
        return null;
      }),

    // Writes are complete when they return.
    advance: () => ({ progress: { tag: "done" }, existence: "exists", state: null }),

    read: (call: RawCall, batch: Stored[]) =>
      batch.map(({ id }) => {
        try {
          const state = finished(resource(call).read(typed(call), id));
          if (!state) return { tag: "missing" };
          return { tag: "found", val: { state: store(call, state), trouble: null } };
        } catch (error) {
          return { tag: "failed", val: problems(error) };
        }
      }),

    find: (call: RawCall, inputs: Value) =>
      reply(() => {
        const one = resource(call);
        const why = `the provider cannot search for a \`${call.kind}\``;
        if (!one.find) return { tag: "undecided", val: why };
        const state = finished(one.find(typed(call), parse(inputs)));
        return state ? { tag: "found", val: store(call, state) } : { tag: "absent" };
      }),

    upgrade: (_: RawCall, old: Stored) => old,

    lookup: (call: RawCall, inputs: Value) =>
      reply(() => {
        if ((JSON.parse(call.options) as { purpose?: string }).purpose) {
          throw new ProviderError(`a \`${call.kind}\` has no manifests to render`);
        }
        return value(finished(named(provider.lookups, call).lookup(typed(call), parse(inputs))));
      }),
  };
}
