/** A JSON Schema, with Isoform's `x-` keywords. */
export interface Schema {
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  prefixItems?: Schema[];
  items?: Schema;
  [keyword: string]: unknown;
}

/** What every call carries. */
export interface Call<Config> {
  /** The provider's configuration, less its credentials: only the host has those. */
  config: Config;
  /** Differs for each object that is created. Put it on the object, so that `find` can tell. */
  token: string;
  /** All of the call's options, such as `owner` and `stack`. */
  options: Record<string, unknown>;
}

/** An object as it is now. An input that is left out keeps its declared value. */
export interface State<Inputs, Outputs> {
  id: string;
  inputs: Inputs;
  outputs: Outputs;
}

interface Described {
  description?: string;
  inputs: Schema;
  outputs: Schema;
}

/** One type of resource. */
export interface Resource<Config, Inputs, Outputs> extends Described {
  /** Deleting or replacing one loses data, so the user must ask for that by name. */
  holdsData?: boolean;
  /** In a rollback it goes by the option `restore`: it reads no file and runs nothing again. */
  restores?: boolean;
  /** Makes the object. */
  create(call: Call<Config>, inputs: Inputs): State<Inputs, Outputs>;
  /** The live object, or undefined if the service says that there is none. */
  read(call: Call<Config>, id: string): State<Inputs, Outputs> | undefined;
  /** Changes the object. It must be safe to repeat. */
  update(call: Call<Config>, id: string, inputs: Inputs): State<Inputs, Outputs>;
  /** Removes the object. One that is already gone counts as deleted. */
  delete(call: Call<Config>, id: string): void;
  /** The object that bears `call.token`. Without this, the user settles a lost create. */
  find?(call: Call<Config>, inputs: Inputs): State<Inputs, Outputs> | undefined;
}

/** One data source. */
export interface Lookup<Config, Inputs, Outputs> extends Described {
  /** The outputs, or undefined if nothing matches. */
  lookup(call: Call<Config>, inputs: Inputs): Outputs | undefined;
}

/** A provider and its types. */
export interface Provider<Config> {
  name: string;
  version: string;
  description?: string;
  config: Schema;
  grants?: Record<string, unknown>;
  resources?: Record<string, Resource<Config, unknown, unknown>>;
  lookups?: Record<string, Lookup<Config, unknown, unknown>>;
  /** Text that is equal for any two configurations that reach the same objects. */
  identity?(config: Config): string;
}
