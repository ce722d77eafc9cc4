# How the client of the Rust SDK (rmcp) deserializes the result of a call. An optional member may be null.

- cause: invalid-result
  when:
    result-violates:
      properties:
        content: {type: [array, "null"], items: {$ref: "#/$defs/block"}}
        isError: {type: [boolean, "null"]}
        _meta: &optional-object {type: [object, "null"]}
      $defs:
        block:
          type: object
          required: [type]
          properties:
            type: {enum: [text, image, audio, resource_link, resource]}
            annotations:
              type: [object, "null"]
              properties:
                audience: {type: [array, "null"], items: {enum: [user, assistant]}}
                priority: {type: [number, "null"]}
                lastModified: &optional-string {type: [string, "null"]}
            _meta: *optional-object
          allOf:
            - if: {properties: {type: {const: text}}}
              then: &text {required: [text], properties: {text: {type: string}}}
            - if: {properties: {type: {enum: [image, audio]}}}
              then: {required: [data, mimeType], properties: {data: {type: string}, mimeType: {type: string}}}
            - if: {properties: {type: {const: resource_link}}}
              then:
                required: [uri, name]
                properties:
                  uri: {type: string}
                  name: {type: string}
                  title: *optional-string
                  description: *optional-string
                  mimeType: *optional-string
                  size: {type: [integer, "null"], minimum: 0}
            - if: {properties: {type: {const: resource}}}
              then:
                required: [resource]
                properties:
                  resource:
                    type: object
                    required: [uri]
                    properties: {uri: {type: string}, mimeType: *optional-string, _meta: *optional-object}
                    anyOf: [*text, {required: [blob], properties: {blob: {type: string}}}]
  effect: dropped
  reason: Replaces a result with an error if a block has an unknown type, or a member is missing or has the wrong type.
  evidence: run
