import assert from "node:assert/strict";
import { test } from "node:test";

import { finished } from "./error.js";
import { equal, fill, replacements } from "./plan.js";
import { decode, encode } from "./utf8.js";

const disk = { properties: { zone: { "x-replace": true }, size: { default: 10 } } };
const schema = { properties: { boot: disk, disks: { items: disk } } };

await test("defaults stay out of an object that may grow", () => {
  const data = { boot: {}, disks: [{}] };
  fill(schema, data, ["/boot"]);
  assert.deepEqual(data, { boot: {}, disks: [{ size: 10 }] });
});

await test("only marked changes replace", () => {
  const old = { disks: [{ zone: "a", size: 1 }, { zone: "a" }] };
  const next = { disks: [{ zone: "a", size: 2 }, { zone: "b" }] };
  assert.deepEqual(replacements(schema, old, next, []), [{ path: "disks[1].zone", certain: true }]);
});

await test("an unknown parent may replace", () => {
  const found = replacements(schema, { boot: { zone: "a" } }, { boot: null }, ["/boot"]);
  assert.deepEqual(found, [{ path: "boot.zone", certain: false }]);
});

await test("references and branches lead to marks and defaults", () => {
  const node = { allOf: [disk], properties: { next: { $ref: "#/$defs/node" } } };
  const linked = { patternProperties: { "^d": { $ref: "#/$defs/node" } }, $defs: { node } };
  const data = { d1: { next: { zone: "a" } } };
  const found = replacements(linked, data, { d1: { next: { zone: "b" } } }, []);
  assert.deepEqual(found, [{ path: "d1.next.zone", certain: true }]);
  assert.equal(replacements(linked, data, { d1: null }, ["/d1"]).at(0)?.certain, false);
  fill(linked, data, []);
  assert.deepEqual(data, { d1: { next: { zone: "a", size: 10 }, size: 10 } });
});

await test("a promise is no result", () => {
  assert.equal(finished(1), 1);
  assert.throws(() => finished(Promise.resolve()), { details: { indeterminate: true } });
});

await test("the order of keys is no difference", () => {
  assert.ok(equal({ a: 1, b: [2] }, { b: [2], a: 1 }));
  assert.ok(!equal({}, []));
});

await test("a character may span two chunks", () => {
  const bytes = encode("100% 😀");
  assert.deepEqual(bytes, new TextEncoder().encode("100% 😀"));
  assert.equal(decode([bytes.slice(0, 7), bytes.slice(7)]), "100% 😀");
});
