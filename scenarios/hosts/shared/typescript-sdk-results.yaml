# How the client of the TypeScript SDK 1.x validates the result of a call.

- cause: unsupported-protocol
  when: {result: {}}
  given-tool: {execution: {taskSupport: required}}
  effect: dropped
  reason: Refuses to call a tool that requires a task.
  fix: Set `execution.taskSupport` to "optional", and answer an ordinary call too.
  evidence: run
- cause: invalid-result
  when:
    result-violates:
      properties:
        content: {type: array, items: {$ref: "#/$defs/block"}}
        structuredContent: {type: object}
        isError: {type: boolean}
        _meta: {type: object}
      $defs:
        block:
          type: object
          required: [type]
          properties:
            type: {enum: [text, image, audio, resource_link, resource]}
            annotations:
              type: object
              properties:
                audience: {type: array, items: {enum: [user, assistant]}}
                priority: {type: number, minimum: 0, maximum: 1}
                lastModified:
                  type: string
                  pattern: '^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-]\d\d:[0-5]\d)$'
            _meta: {type: object}
          allOf:
            - if: {properties: {type: {const: text}}}
              then: {required: [text], properties: {text: {type: string}}}
            - if: {properties: {type: {enum: [image, audio]}}}
              then: {required: [data, mimeType], properties: {data: {$ref: "#/$defs/base64"}, mimeType: {type: string}}}
            - if: {properties: {type: {const: resource_link}}}
              then: {$ref: "#/$defs/link"}
            - if: {properties: {type: {const: resource}}}
              then: {required: [resource], properties: {resource: {$ref: "#/$defs/resource"}}}
        link:
          required: [uri, name]
          properties:
            uri: {type: string}
            name: {type: string}
            title: {type: string}
            description: {type: string}
            mimeType: {type: string}
            size: {type: number}
            icons: {type: array, items: {type: object, required: [src], properties: {src: {type: string}}}}
        resource:
          type: object
          required: [uri]
          properties: {uri: {type: string}, mimeType: {type: string}, _meta: {type: object}}
          anyOf:
            - {required: [text], properties: {text: {type: string}}}
            - {required: [blob], properties: {blob: {$ref: "#/$defs/base64"}}}
        # White space is ignored, and padding is optional.
        base64:
          type: string
          pattern: '^\s*(([A-Za-z0-9+/]\s*){4})*(([A-Za-z0-9+/]\s*){2}(=\s*=\s*)?|([A-Za-z0-9+/]\s*){3}(=\s*)?)?$'
  effect: dropped
  reason: Replaces a result with an error if one of its members is missing, is null or has an invalid value.
  evidence: run
- cause: invalid-output
  when: {result: {structuredContent: {$absent: true}, isError: {$not: true}}}
  given-tool: {outputSchema: {}}
  effect: dropped
  reason: Replaces a result with an error if the tool has an outputSchema and the result has no `structuredContent`.
  evidence: run
- cause: invalid-error-output
  when: {invalid-output: ajv}
  given-result: {isError: true}
  effect: dropped
  reason: Replaces the message of an error result if its `structuredContent` violates the outputSchema.
  evidence: run
- cause: invalid-output
  when: {invalid-output: ajv}
  effect: dropped
  reason: Replaces a result with an error if its `structuredContent` violates the outputSchema, including a `format`.
  evidence: run
