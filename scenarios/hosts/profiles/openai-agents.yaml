format: 1
id: openai-agents
name: OpenAI Agents SDK
version: 0.32.0
revision: 2026-07-28
launch: ../launch/openai-agents.yaml

rules:
  - cause: exits-on-discover
    when: exits-on-discover
    effect: drops-list
    reason: Fails to connect to a server that exits on `server/discover`.
    evidence: run
  - cause: slow-start
    when: {startup-over: 15s}
    effect: drops-list
    reason: Waits 15 s for a server to start, which is 10 s for `server/discover` and then 5 s for `initialize`.
    evidence: run

  # The list. The Python SDK accepts null for an optional member, and converts "yes" or 1 to a boolean.
  - cause: invalid-definition
    when:
      definition-violates:
        type: object
        required: [name, inputSchema]
        properties:
          name: {type: string}
          title: &optional-string {type: [string, "null"]}
          description: *optional-string
          inputSchema:
            type: object
            required: [type]
            properties: {type: {const: object}, $schema: *optional-string}
          outputSchema: {type: [object, "null"], properties: {$schema: *optional-string}}
          annotations:
            type: [object, "null"]
            properties:
              title: *optional-string
              readOnlyHint: &optional-boolean
                anyOf:
                  - {enum: [true, false, 0, 1, null]}
                  - &boolean-string
                    type: string
                    pattern: ^([01tTfFyYnN]|[tT][rR][uU][eE]|[fF][aA][lL][sS][eE]|[yY][eE][sS]|[nN][oO]|[oO]([nN]|[fF][fF]))$
              destructiveHint: *optional-boolean
              idempotentHint: *optional-boolean
              openWorldHint: *optional-boolean
          execution:
            type: [object, "null"]
            properties:
              taskSupport: {enum: [required, optional, forbidden, null]}
          icons: &icons
            type: [array, "null"]
            items:
              type: object
              required: [src]
              properties:
                src: {type: string}
                mimeType: *optional-string
                sizes: &optional-strings {type: [array, "null"], items: {type: string}}
                theme: {enum: [light, dark, null]}
          _meta: &optional-object {type: [object, "null"]}
    effect: drops-list
    reason: Fails to list the tools if a member of one definition is missing or has the wrong type.
    evidence: run
  - cause: invalid-definition
    when:
      definition-violates:
        properties:
          inputSchema:
            properties:
              properties: &properties {type: [object, "null"], additionalProperties: {anyOf: [{type: object}, {enum: [true, false, 0, 1]}, *boolean-string]}}
              required: *optional-strings
    given-server: &legacy {era: legacy}
    effect: drops-list
    reason: Fails to list the tools if `properties` or `required` at the root of one inputSchema has the wrong type.
    evidence: run
  - cause: output-schema
    when:
      definition-violates:
        properties:
          outputSchema:
            required: [type]
            properties: {type: {const: object}, properties: *properties, required: *optional-strings}
    given-server: *legacy
    effect: drops-list
    reason: Fails to list the tools unless each outputSchema describes an object, in a revision before 2026-07-28.
    evidence: run
  - cause: invalid-definition
    when: invalid-header-annotation
    given-server: {era: modern}
    effect: dropped
    reason: Drops a tool that has an invalid `x-mcp-header` annotation.
    fix: Put each `x-mcp-header` on a string, integer or boolean property, with a distinct header name.
    evidence: run
  - cause: name-collision
    when: {name-collision: {keeps: last}}
    effect: dropped
    reason: Keeps only the last of the tools that have the same name.
    evidence: run

  # What the model receives for a tool.
  - cause: host-addition
    when: &no-description {member: {at: /description, matches: {$not: {$min-length: 1}}}}
    given-tool: {title: {$min-length: 1}}
    effect: altered
    silent: true
    edit: {copy-from: /title}
    reason: Sends the title as the description of a tool that has none.
    evidence: run
  - cause: host-addition
    when: *no-description
    given-tool: {title: {$not: {$min-length: 1}}, annotations: {title: {$min-length: 1}}}
    effect: altered
    silent: true
    edit: {copy-from: /annotations/title}
    reason: Sends the title in `annotations` as the description of a tool that has none.
    evidence: run
  - cause: host-addition
    when: {member: {at: /description, matches: {$not: {$type: string}}}}
    given-tool: {title: {$not: {$min-length: 1}}, annotations: {$not: {title: {$min-length: 1}}}}
    effect: altered
    silent: true
    edit: {replace: ""}
    reason: Sends an empty description for a tool that has no description and no title.
    evidence: run
  - cause: host-addition
    when: {member: {at: /inputSchema/properties, matches: {$absent: true}}}
    effect: altered
    silent: true
    edit: {replace: {}}
    reason: Adds `properties` to an inputSchema that has none.
    evidence: run

  # Results.
  - cause: slow-call
    when: {call-over: 5s}
    effect: dropped
    reason: Waits 5 s for a result.
    evidence: run
  - cause: invalid-result
    when:
      result-violates:
        required: [content]
        properties:
          content: {type: array, items: {$ref: "#/$defs/block"}}
          isError: {anyOf: [{enum: [true, false, 0, 1]}, *boolean-string]}
          _meta: *optional-object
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
                  priority: {type: [number, boolean, string, "null"], minimum: 0, maximum: 1, pattern: '^(0?\.\d+|0|1(\.0*)?)$'}
                  lastModified: *optional-string
              _meta: *optional-object
            allOf:
              - if: {properties: {type: {const: text}}}
                then: {required: [text], properties: {text: {type: string}}}
              - if: {properties: {type: {enum: [image, audio]}}}
                then: {required: [data, mimeType], properties: {data: {type: string}, mimeType: {type: string}}}
              - if: {properties: {type: {const: resource_link}}}
                then: {$ref: "#/$defs/link"}
              - if: {properties: {type: {const: resource}}}
                then: {required: [resource], properties: {resource: {$ref: "#/$defs/resource"}}}
          link:
            required: [uri, name]
            properties:
              uri: {type: string}
              name: {type: string}
              title: *optional-string
              description: *optional-string
              mimeType: *optional-string
              size: {type: [integer, boolean, string, "null"], pattern: '^-?\d+$'}
              icons: *icons
          resource:
            type: object
            required: [uri]
            properties: {uri: {type: string}, mimeType: *optional-string, _meta: *optional-object}
            anyOf:
              - {required: [text], properties: {text: {type: string}}}
              - {required: [blob], properties: {blob: {type: string}}}
    effect: dropped
    reason: Replaces a result with an error if one of its members is missing or has an invalid value.
    evidence: run
  - cause: invalid-result
    when: {result-violates: {properties: {structuredContent: *optional-object}}}
    given-server: *legacy
    effect: dropped
    reason: Replaces a result with an error if its `structuredContent` is not an object, in a revision before 2026-07-28.
    evidence: run
  - cause: invalid-output
    when: {result: {structuredContent: {$absent: true}}}
    given-tool: {outputSchema: {}}
    given-result: &success {isError: {$not: {$any: [true, 1, {$regex: "^(?i)(1|t|y|true|yes|on)$"}]}}}
    effect: dropped
    reason: Replaces a result with an error if the tool has an outputSchema and the result has no `structuredContent`.
    evidence: run
  - cause: output-schema
    when: {unusable-output-schema: python-jsonschema}
    given-result: *success
    effect: dropped
    reason: Replaces each result with an error if the outputSchema is invalid, or has a regular expression that Python cannot compile.
    evidence: run
  - cause: invalid-output
    when: {invalid-output: python-jsonschema}
    given-result: *success
    effect: dropped
    reason: Replaces a result with an error if its `structuredContent` violates the outputSchema.
    evidence: run
  - cause: structured-content
    when: structured-content
    effect: dropped
    reason: Shows the model only the content blocks, and not `structuredContent`.
    evidence: run
  - cause: block-type
    when: {block: {$any: [{type: audio}, {type: resource, resource: {blob: {$type: string}}}]}}
    effect: altered
    reason: Shows the model audio and binary resources as base64 text.
    evidence: run
