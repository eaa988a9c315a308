# The stack file's JSON Schema. schema.rs adds the providers' types to each `allOf` and `anyOf`.
$schema: http://json-schema.org/draft-07/schema#
title: Isoform stack file
type: object
required: [name]
additionalProperties: false
patternProperties: &own {"^x-": {}}
properties:
  $schema: {type: string}
  name: {type: string, description: The project's name. Its state is kept under it.}
  description: {type: string}
  backend: {type: string, description: Where state is kept.}
  root: {type: string, description: How far up paths may reach.}
  program:
    description: A command that prints further sections as JSON.
    anyOf:
      - &words {type: array, minItems: 1, items: {type: [string, number]}}
      - type: object
        required: [command]
        additionalProperties: false
        properties: {command: *words, timeout: {type: string}, env: *words}
  config:
    description: Settings that differ from stack to stack.
    type: [object, "null"]
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        type: {enum: [string, integer, number, boolean, list, map, any, array, object]}
        default: {description: Its value if none is set. Null makes it optional.}
        secret: {type: boolean, description: "Never shown, and stored encrypted."}
        remember: {type: boolean, description: A value from --config holds until another is given.}
        env: {type: string, description: An environment variable that may give its value.}
        enum: {type: array, description: The only values that it takes.}
        description: {type: string}
  providers:
    description: Providers that are not bundled, or that need settings.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/provider"}
  clusters:
    description: Kubernetes clusters. With none, the ambient kubeconfig is used.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/cluster"}
  variables: {type: [object, "null"], description: "Named values, read as ${vars.NAME}."}
  lookups:
    description: Things that are read, and never owned.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/lookup"}
  resources:
    description: Things to manage, and components.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/resource"}
  outputs: {type: [object, "null"], description: Values for people and for other stacks.}
  policies:
    description: Rules that every resource and member must pass.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/policy"}

definitions:
  expression: &expression {type: string, pattern: '\$\{'}
  flag: &flag {anyOf: [{type: boolean}, *expression]}
  names: &names {type: [array, string], items: {type: string}}
  provider:
    type: object
    additionalProperties: false
    allOf: [{}]
    properties:
      source: {type: string, description: "A bundled name, ./FILE.wasm or oci://REFERENCE."}
      config: {type: [object, string]}
      dependsOn: *names
  cluster:
    type: object
    minProperties: 1
    additionalProperties: false
    properties:
      kubeconfig: {type: string, description: The text of a kubeconfig.}
      path: {type: string, description: A kubeconfig file.}
      context: {type: string, description: The context to use instead of the current one.}
      inCluster: {<<: *flag, description: Use the pod's service account.}
      ambient: {<<: *flag, description: Use KUBECONFIG or the user's kubeconfig.}
      id: {type: string, description: Its identity where kube-system cannot be read.}
      allowExec: {<<: *names, description: Programs that a computed kubeconfig may run.}
      dependsOn: *names
  policy:
    type: object
    required: [require]
    additionalProperties: false
    patternProperties: *own
    properties:
      for: {<<: *names, description: "Types, in which * stands for any text. By default all."}
      require: {<<: *flag, description: "A condition on self, old, action, address and stack."}
      message: {type: string, description: What to tell whoever violates it.}
      severity: {enum: [error, warning], description: An error stops the run before any write.}
  lookup:
    type: object
    required: [type]
    additionalProperties: false
    patternProperties: *own
    allOf: [{}]
    properties:
      type: {type: string, anyOf: [{pattern: "^[^:]+:."}]}
      properties: &properties {type: [object, string, "null"]}
      when: &when {<<: *flag, description: "If false, it is left out and its name is null."}
      forEach: &forEach
        description: A list or a map. There is one instance for each key.
        anyOf: [{type: [array, object]}, *expression]
      optional: {<<: *flag, description: "Finding nothing gives null, not an error."}
      options:
        type: [object, "null"]
        additionalProperties: false
        properties: &common
          dependsOn: {<<: *names, description: What must be ready first.}
          provider: {<<: *names, description: An entry of `providers`.}
          cluster: {type: string, description: An entry of `clusters`.}
  resource:
    type: object
    required: [type]
    additionalProperties: false
    patternProperties: *own
    allOf: [{}]
    properties:
      type: {type: string, anyOf: [{pattern: '^(\.\.?/|[^:]+:).'}]}
      properties: *properties
      when: *when
      forEach: *forEach
      options:
        type: [object, "null"]
        additionalProperties: false
        properties:
          <<: *common
          restartOn: {<<: *names, description: Its pods restart when one of these changes.}
          replaceOn: {<<: *names, description: It is replaced when one of these changes.}
          ignoreChanges: {type: [array, string], description: Paths that keep their live values.}
          wait: {<<: *flag, description: "False, or a rule on `self` for when it is ready."}
          timeout: {type: string, description: "How long a write may take, such as 5m."}
          protect: {<<: *flag, description: It may be neither deleted nor replaced.}
          retainOnDelete: {<<: *flag, description: Deleting it leaves the object.}
          keepPrevious: {type: [integer, string], description: How many replaced objects stay.}
          deleteBeforeReplace: {<<: *flag, description: The old one goes before the new one comes.}
          forceConflicts: {<<: *flag, description: Take fields from other owners.}
          perCluster: {type: string, description: There is one for each identity of this cluster.}
          import: {type: [string, integer], description: The id of an object to adopt.}
          movedFrom: {type: [string, array, object], description: Its former address.}
