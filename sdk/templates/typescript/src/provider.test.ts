import assert from "node:assert/strict";
import { test } from "node:test";

import { http, ProviderError } from "../sdk/index.js";
import { note } from "./provider.js";

const call = { config: { url: "http://notes.test" }, token: "", options: {} };

function answer(status: number, body?: object): void {
  http.setTransport(() => new http.Response(status, JSON.stringify(body)));
}

await test("read reports the live text", () => {
  answer(200, { id: "1", name: "a", text: "edited" });
  assert.deepEqual(note.read(call, "1")?.inputs, { name: "a", text: "edited" });
});

await test("only a 404 means missing", () => {
  answer(404);
  assert.equal(note.read(call, "1"), undefined);
  answer(403);
  assert.throws(() => note.read(call, "1"), ProviderError);
});

await test("a create that the server fails may have happened", () => {
  answer(502);
  const create = () => note.create(call, { name: "a", text: "" });
  assert.throws(create, { details: { indeterminate: true } });
});
