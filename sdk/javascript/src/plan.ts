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

/** All the schemas that apply at one place of a document whose schema is `root`. */
class Subschema {
  /** The given ones, and those that they take in by `$ref`, `allOf`, `anyOf` and `oneOf`. */
  readonly branches: Schema[];

  constructor(
    private readonly root: Schema,
    given: unknown[] = [root],
  ) {
    // A set visits what is added on the way, and only once.
    const found = new Set(given);
    for (const schema of found) {
      if (!isContainer(schema)) continue;
      const { $ref, allOf, anyOf, oneOf } = schema;
      for (const other of [this.resolve($ref), allOf, anyOf, oneOf].flat()) found.add(other);
    }
    this.branches = [...found].filter(isContainer);
  }

  private resolve(reference: unknown): unknown {
    if (typeof reference !== "string" || !reference.startsWith("#")) return undefined;
    const steps = decodeURIComponent(reference).split("/").slice(1);
    const keys = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    return keys.reduce<unknown>((here, key) => entries(here).get(key), this.root);
  }

  properties(): string[] {
    return this.branches.flatMap((schema) => Object.keys(schema.properties ?? {}));
  }

  child(key: string, inList: boolean): Subschema {
    const children = this.branches.flatMap((schema): unknown[] => {
      if (inList) return [schema.prefixItems?.[Number(key)] ?? schema.items];
      const patterns = Object.entries(schema.patternProperties ?? {});
      const matching = patterns.filter(([pattern]) => new RegExp(pattern).test(key));
      const named = [entries(schema.properties).get(key), ...matching.map(([, one]) => one)];
      return named.some(Boolean) ? named : [schema.additionalProperties];
    });
    return new Subschema(this.root, children);
  }
}

/** Whether two JSON values are the same, whatever the order of their keys. */
export function equal(a: unknown, b: unknown): boolean {
  if (!isContainer(a) || !isContainer(b)) return a === b;
  const keys = Object.keys(a);
  const alike = Array.isArray(a) === Array.isArray(b) && keys.length === Object.keys(b).length;
  return alike && keys.every((key) => equal(a[key], b[key]));
}

/** Adds the default of each property that is missing from an object that is there. */
export function fill(schema: Schema, data: unknown, unknown: string[]): void {
  const visit = (here: Subschema, part: unknown, pointer: string) => {
    if (!isContainer(part)) return;
    const inList = Array.isArray(part);
    for (const [key, item] of entries(part)) visit(here.child(key, inList), item, below(pointer, key));
    if (inList || unknown.includes(pointer)) return;
    for (const key of here.properties().filter((one) => !Object.hasOwn(part, one))) {
      const property = here.child(key, false);
      const fallback = property.branches.find((one) => "default" in one);
      if (!fallback) continue;
      part[key] = JSON.parse(JSON.stringify(fallback.default));
      visit(property, part[key], below(pointer, key));
    }
  };
  visit(new Subschema(schema), data, "");
}

interface Replacement {
  path: string;
  certain: boolean;
}

/** How deep to search an unknown, where no data ends the walk through a recursive schema. */
const DEEPEST_UNKNOWN = 4;

/** The path of each change under `x-replace`, and whether the change is certain. */
export function replacements(
  schema: Schema,
  old: unknown,
  next: unknown,
  unknown: string[],
): Replacement[] {
  // `hidden` counts the steps from the unknown that a part lies in.
  const visit = (
    here: Subschema,
    [before, after]: [unknown, unknown],
    pointer: string,
    path: string,
    hidden: number,
  ): Replacement[] => {
    const certain = hidden === 0 && !unknown.some((mark) => `${mark}/`.startsWith(`${pointer}/`));
    if (certain && equal(before, after)) return [];
    if (here.branches.some((one) => one["x-replace"] === true)) return [{ path, certain }];
    if (hidden > DEEPEST_UNKNOWN && before === undefined) return [];
    const inList = Array.isArray(before) || Array.isArray(after);
    const [had, has] = [entries(before), entries(after)];
    const keys = new Set([...here.properties(), ...had.keys(), ...has.keys()]);
    const open = hidden > 0 || unknown.includes(pointer);
    return [...keys].flatMap((key) => {
      const place = inList ? `${path}[${key}]` : path ? `${path}.${key}` : key;
      const depth = open && !has.has(key) ? hidden + 1 : 0;
      const child = here.child(key, inList);
      return visit(child, [had.get(key), has.get(key)], below(pointer, key), place, depth);
    });
  };
  return visit(new Subschema(schema), [old, next], "", "", 0);
}
