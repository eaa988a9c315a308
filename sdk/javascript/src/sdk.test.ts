import assert from "node:assert/strict";
import { test } from "node:test";

import { finished } from "./error.js";
import { decode, encode } from "./utf8.js";

await test("a promise is no result", () => {
  assert.equal(finished(1), 1);
  assert.throws(() => finished(Promise.resolve()), { details: { indeterminate: true } });
});

await test("a character may span two chunks", () => {
  const bytes = encode("100% 😀");
  assert.deepEqual(bytes, new TextEncoder().encode("100% 😀"));
  assert.equal(decode([bytes.slice(0, 7), bytes.slice(7)]), "100% 😀");
});
