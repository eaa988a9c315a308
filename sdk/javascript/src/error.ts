export interface Details {
  /** The input at fault, like `ports[0].name`. */
  path?: string;
  /** The likely fix. */
  help?: string;
  /** The write may have had its effect, as is assumed after any other exception. */
  indeterminate?: boolean;
}

/** A failure to show the user. */
export class ProviderError extends Error {
  constructor(
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

/**
 * What a provider's method returned, unless that is a promise. A call ends when the method
 * returns, so whatever follows an `await` would never run, and a rejection would go unseen.
 */
export function finished<T>(result: T): T {
  if (typeof (result as { then?: unknown } | null | undefined)?.then !== "function") return result;
  const message = "the provider returned a promise; its methods cannot be `async`";
  throw new ProviderError(message, { indeterminate: true });
}
