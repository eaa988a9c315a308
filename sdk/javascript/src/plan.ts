/** The `check` and `diff` that follow from a schema. `unknown` holds JSON pointers. */

import type { Schema } from "./provider.js";

function isContainer(data: unknown): data is Record<string, unknown> {
  return typeof data === "object" && data !== null;
}

function entries(data: unknown): Map<string, unknown> {
  return new Map(isContainer(data) ? Object.entries(data) : []);
}

function below(pointer: string, key: string): string {
  return `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

function child(schema: Schema, key: string): Schema {
  const found = schema.properties?.[key] ?? schema.items ?? schema.additionalProperties;
  return typeof found === "object" ? found : {};
}

/** Whether two JSON values are the same, whatever the order of their keys. */
export function equal(a: unknown, b: unknown): boolean {
  if (!isContainer(a) || !isContainer(b)) return a === b;
  const keys = Object.keys(a);
  const alike = Array.isArray(a) === Array.isArray(b) && keys.length === Object.keys(b).length;
  return alike && keys.every((key) => equal(a[key], b[key]));
}

/** Adds the default of each property that is missing from an object that is there. */
export function fill(schema: Schema, data: unknown, unknown: string[], pointer = ""): void {
  if (!isContainer(data)) return;
  for (const [key, property] of Object.entries(schema.properties ?? {})) {
    if ("default" in property && !Object.hasOwn(data, key) && !unknown.includes(pointer)) {
      data[key] = property.default;
    }
  }
  for (const [key, item] of entries(data)) {
    fill(child(schema, key), item, unknown, below(pointer, key));
  }
}

/** The path of each change under `x-replace`, and whether the change is certain. */
export function replacements(
  schema: Schema,
  old: unknown,
  next: unknown,
  unknown: string[],
  pointer = "",
  path = "",
): { path: string; certain: boolean }[] {
  const certain = !unknown.some((mark) => `${mark}/`.startsWith(`${pointer}/`));
  if (certain && equal(old, next)) return [];
  if (schema["x-replace"] === true) return [{ path, certain }];
  const [before, after] = [entries(old), entries(next)];
  const keys = new Set([...entries(schema.properties).keys(), ...before.keys(), ...after.keys()]);
  return [...keys].flatMap((key) => {
    const inner = below(pointer, key);
    const marks = unknown.includes(pointer) && !after.has(key) ? [...unknown, inner] : unknown;
    const place = schema.items ? `${path}[${key}]` : path ? `${path}.${key}` : key;
    return replacements(child(schema, key), before.get(key), after.get(key), marks, inner, place);
  });
}
