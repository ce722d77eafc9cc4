# How the client of the TypeScript SDK 1.x validates the root of each outputSchema.

- cause: boolean-schema
  when: {schema: {of: outputSchema, scope: top-level, matches: {$type: boolean}}}
  effect: drops-list
  reason: Drops every tool if the schema of one top-level output property is `true` or `false`.
  evidence: run
- cause: output-schema
  when:
    definition-violates:
      properties:
        outputSchema:
          type: object
          required: [type]
          properties:
            type: {const: object}
            # The previous rule reports a boolean.
            properties: {type: object, additionalProperties: {type: [object, array, boolean]}}
            required: {type: array, items: {type: string}}
  effect: drops-list
  reason: Drops every tool unless each outputSchema describes an object.
  evidence: run
