/**
 * Write an Isoform provider in TypeScript or JavaScript.
 *
 * Describe it as a `Provider`, and export `component(provider)` from `component.js` as `lifecycle`.
 * All calls are synchronous, and each runs in a fresh instance.
 */

export { ProviderError } from "./error.js";
export * as http from "./http.js";
export type { Call, Lookup, Provider, Resource, Schema, State } from "./provider.js";
