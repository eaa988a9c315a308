/** Requests to granted hosts. The host adds credentials. */

import { ProviderError } from "./error.js";

export interface Request {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: string;
}

export class Response {
  constructor(
    readonly status: number,
    readonly text = "",
    /** Names are in lower case. */
    readonly headers: Record<string, string> = {},
  ) {}

  /** The body of a success, or undefined if it is empty. Any other status throws. */
  json(): unknown {
    if (this.status < 200 || this.status >= 300) {
      const message = `the service returned ${String(this.status)}: ${this.text}`;
      throw new ProviderError(message, { indeterminate: this.status >= 500 });
    }
    return this.text ? JSON.parse(this.text) : undefined;
  }
}

let transport = (request: Request): Response => {
  throw new ProviderError(`no host to send ${request.url} to: call http.setTransport`);
};

/** Sets what carries requests: the host in a component, and a stand-in in a test. */
export function setTransport(carrier: (request: Request) => Response): void {
  transport = carrier;
}

export interface Content {
  json?: unknown;
  body?: string;
  headers?: Record<string, string>;
}

/** Sends a request. Any status is a response, not an error. */
export function send(method: string, url: string, content: Content = {}): Response {
  const { json, body = "", headers = {} } = content;
  if (json === undefined) return transport({ method, url, headers, body });
  const typed = { "content-type": "application/json", ...headers };
  return transport({ method, url, headers: typed, body: JSON.stringify(json) });
}
