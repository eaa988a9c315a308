/** An Isoform provider for a service that keeps notes. */

import { http, type Provider, type Resource, type State } from "../sdk/index.js";

interface Config {
  url: string;
}

interface Inputs {
  name: string;
  text: string;
}

interface Outputs {
  id: string;
}

function send(config: Config, method: string, path: string, json?: unknown): http.Response {
  return http.send(method, config.url.replace(/\/$/, "") + path, { json });
}

/** The inputs are the live ones, so that a change made elsewhere shows as drift. */
function state(reply: unknown): State<Inputs, Outputs> {
  const { id, name, text } = reply as Inputs & Outputs;
  return { id, inputs: { name, text }, outputs: { id } };
}

export const note: Resource<Config, Inputs, Outputs> = {
  description: "A named piece of text.",
  inputs: {
    type: "object",
    required: ["name"],
    additionalProperties: false,
    properties: {
      name: { type: "string", "x-replace": true },
      text: { type: "string", default: "" },
    },
  },
  outputs: { type: "object", properties: { id: { type: "string", "x-stable": true } } },

  create({ config, token }, inputs) {
    // `find` looks for the mark, should the reply be lost.
    return state(send(config, "POST", "/notes", { ...inputs, mark: token }).json());
  },

  read({ config }, id) {
    const response = send(config, "GET", `/notes/${id}`);
    return response.status === 404 ? undefined : state(response.json());
  },

  update({ config }, id, inputs) {
    return state(send(config, "PUT", `/notes/${id}`, inputs).json());
  },

  delete({ config }, id) {
    const response = send(config, "DELETE", `/notes/${id}`);
    if (response.status !== 404) response.json();
  },

  find({ config, token }) {
    const notes = send(config, "GET", `/notes?mark=${token}`).json() as unknown[];
    return notes.map(state).at(0);
  },
};

export const provider: Provider<Config> = {
  name: "acme",
  version: "0.1.0",
  description: "Notes",
  config: {
    type: "object",
    required: ["url", "token"],
    additionalProperties: false,
    properties: {
      url: { type: "string", "x-url": true, "x-env": ["ACME_URL"] },
      token: { type: "string", "x-credential": true, "x-env": ["ACME_TOKEN"] },
    },
  },
  // The host adds the token to each request. This code never sees it.
  grants: { http: [{ property: "url", auth: { scheme: "bearer", token: "token" } }] },
  resources: { Note: note },
  identity: (config) => (send(config, "GET", "/account").json() as { id: string }).id,
};
