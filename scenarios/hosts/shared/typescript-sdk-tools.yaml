# How the client of the TypeScript SDK 1.x validates each tool of a page, apart from its outputSchema.

- cause: boolean-schema
  when: {schema: {scope: top-level, matches: {$type: boolean}}}
  effect: drops-list
  reason: Drops every tool if the schema of one top-level property is `true` or `false`.
  evidence: run
- cause: invalid-definition
  when:
    definition-violates:
      type: object
      required: [name, inputSchema]
      properties:
        name: {type: string}
        title: {type: string}
        description: {type: string}
        inputSchema:
          type: object
          required: [type]
          properties:
            type: {const: object}
            # The previous rule reports a boolean.
            properties: {type: object, additionalProperties: {type: [object, array, boolean]}}
            required: {type: array, items: {type: string}}
        annotations:
          type: object
          properties:
            title: {type: string}
            readOnlyHint: {type: boolean}
            destructiveHint: {type: boolean}
            idempotentHint: {type: boolean}
            openWorldHint: {type: boolean}
        execution:
          type: object
          properties:
            taskSupport: {enum: [required, optional, forbidden]}
        icons:
          type: array
          items:
            type: object
            required: [src]
            properties:
              src: {type: string}
              mimeType: {type: string}
              sizes: {type: array, items: {type: string}}
              theme: {enum: [light, dark]}
        _meta: {type: object}
  effect: drops-list
  reason: Drops every tool if a member of one definition is missing, is null or has the wrong type.
  evidence: run
