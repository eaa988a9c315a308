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
