format: 1
id: ai-sdk
name: Vercel AI SDK
# The version of the package `ai`, which was run with `@ai-sdk/mcp` 2.0.126.
version: 7.1.30
revision: 2026-07-28
launch: ../launch/ai-sdk.yaml

rules:
  - cause: exits-on-discover
    when: exits-on-discover
    effect: drops-list
    reason: Fails to connect to a server that exits on `server/discover`.
    evidence: run

  # The list.
  - cause: too-many-tools
    when: {pages-over: 100}
    effect: drops-list
    reason: Fails to list the tools if the list has over 100 pages.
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
          inputSchema: {type: object, properties: {properties: {type: object}}}
          outputSchema: {type: object}
          annotations:
            type: object
            properties:
              title: {type: string}
              readOnlyHint: {type: boolean}
              destructiveHint: {type: boolean}
              idempotentHint: {type: boolean}
              openWorldHint: {type: boolean}
          _meta: {type: object}
    effect: drops-list
    reason: Fails to list the tools if a member of one definition is missing, is null or has the wrong type.
    evidence: run
  - cause: invalid-definition
    when: invalid-header-annotation
    given-server: {era: modern, transport: streamable-http}
    effect: dropped
    reason: Drops a tool that has an invalid `x-mcp-header` annotation, over HTTP.
    fix: Put each `x-mcp-header` on a string, integer or boolean property, with a distinct header name.
    evidence: source
    source: src/tool/mcp-client.ts in @ai-sdk/mcp 2.0.126
  - cause: invalid-definition
    when:
      definition-violates:
        properties:
          _meta:
            if: {required: [ui], properties: {ui: {type: object, required: [resourceUri], properties: {resourceUri: {not: {type: "null"}}}}}}
            then: {properties: {ui: {properties: {resourceUri: &app-uri {type: string, pattern: "^ui://"}}}}}
            else: {properties: {ui/resourceUri: *app-uri}}
    effect: drops-list
    reason: Fails to list the tools if the `resourceUri` of one App does not start with `ui://`.
    fix: Give the App's resource a URI that starts with `ui://`.
    evidence: run
  - cause: property-name
    when: {schema: {keywords: [properties], value: &prototype-key {__proto__: {$absent: false}}}}
    effect: drops-list
    reason: Never finishes listing the tools if one has a property named `__proto__`.
    fix: Rename the property.
    evidence: run
  - cause: property-name
    when: {schema: {of: outputSchema, keywords: [properties], value: *prototype-key}}
    effect: drops-list
    reason: Never finishes listing the tools if one has an output property named `__proto__`.
    fix: Rename the property.
    evidence: run
  - cause: name-collision
    when: {name-collision: {keeps: last}}
    effect: dropped
    reason: Keeps only the last of the tools that have the same name.
    evidence: run
  - include: closed-root

  # Results. A block of an unknown type is accepted, and audio is such a type.
  - cause: invalid-result
    when:
      result-violates:
        if: {not: {anyOf: [{required: [structuredContent]}, {required: [toolResult]}]}}
        then: {required: [content]}
        properties:
          content: {type: array, items: {$ref: "#/$defs/block"}}
          isError: {type: boolean}
          _meta: {type: object}
        $defs:
          block:
            type: object
            required: [type]
            properties: {type: {type: string}}
            allOf:
              - if: {properties: {type: {const: text}}}
                then: {required: [text], properties: {text: {type: string}}}
              - if: {properties: {type: {const: image}}}
                then: {required: [data, mimeType], properties: {data: {$ref: "#/$defs/base64"}, mimeType: {type: string}}}
              - if: {properties: {type: {const: resource_link}}}
                then:
                  required: [uri, name]
                  properties: {uri: {type: string}, name: {type: string}, description: {type: string}, mimeType: {type: string}}
              - if: {properties: {type: {const: resource}}}
                then: {required: [resource], properties: {resource: {$ref: "#/$defs/resource"}}}
          resource:
            type: object
            required: [uri]
            properties: {uri: {type: string}, name: {type: string}, title: {type: string}, mimeType: {type: string}}
            anyOf:
              - {required: [text], properties: {text: {type: string}}}
              - {required: [blob], properties: {blob: {$ref: "#/$defs/base64"}}}
          base64: {type: string, pattern: "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"}
    effect: dropped
    reason: Replaces a result with an error if one of its members is missing, is null or has an invalid value.
    evidence: run
  - cause: structured-content
    when: structured-content
    given-result: {content: {$type: array}, $not: {isError: true, content: []}}
    effect: dropped
    reason: Shows the model only the content blocks, and not `structuredContent`.
    evidence: run
  - cause: block-type
    when: {block: {$any: [{type: audio}, {type: resource, resource: {blob: {$type: string}}}]}}
    effect: altered
    reason: Shows the model audio and binary resources as base64 text.
    evidence: run
