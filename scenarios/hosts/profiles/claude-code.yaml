format: 1
id: claude-code
name: Claude Code
version: 2.1.361
revision: 2026-07-28
launch: ../launch/claude-code.yaml

names:
  prefix: mcp__{server}__
  normalize: &invisible-characters '[\p{Cf}\p{Co}\p{Cn}]'
  replace: {regex: "[^A-Za-z0-9_-]", with: _, utf-16: true}

rules:
  # The server and its list.
  - cause: slow-start
    when: {startup-over: 30s}
    effect: drops-list
    reason: Waits 30 s for a server to start.
    evidence: run
  - cause: long-text
    when: {instructions-over: 4096}
    effect: altered
    reason: Truncates the server's instructions to 4,096 characters.
    evidence: run
  - cause: later-page
    when: {pages-over: 20}
    given-server: &legacy {era: legacy}
    effect: dropped
    reason: Reads only 20 pages of tools, in a revision before 2026-07-28.
    evidence: run
  - cause: later-page
    when: {pages-over: 64}
    given-server: &modern {era: modern}
    effect: drops-list
    reason: Drops every tool if the list has over 64 pages.
    evidence: run

  # The members of a definition. The host reads null as an absent member.
  - cause: invalid-definition
    when:
      definition-violates:
        type: object
        required: [name, inputSchema]
        properties:
          name: {type: string}
          title: &optional-string {type: [string, "null"]}
          description: *optional-string
          inputSchema: {type: object, required: [type], properties: {type: {const: object}}}
          outputSchema: {type: [object, "null"], properties: {$schema: *optional-string}}
          annotations:
            type: [object, "null"]
            properties:
              title: *optional-string
              readOnlyHint: &optional-boolean {type: [boolean, "null"]}
              destructiveHint: *optional-boolean
              idempotentHint: *optional-boolean
              openWorldHint: *optional-boolean
          icons: &optional-icons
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
    effect: dropped
    reason: Drops a tool if a member of its definition is missing or has the wrong type, or if its inputSchema lacks the type "object".
    evidence: run
  - cause: invalid-definition
    when:
      definition-violates:
        properties:
          inputSchema: {properties: {properties: *optional-object, required: *optional-strings}}
          execution:
            type: [object, "null"]
            properties: {taskSupport: {enum: [required, optional, forbidden, null]}}
    given-server: *legacy
    effect: dropped
    reason: Drops a tool whose `execution`, or whose root `properties` or `required`, has an invalid value.
    evidence: run
  - cause: invalid-definition
    when: {schema: {scope: root, keywords: [$schema], value: {$not: {$type: [string, "null"]}}}}
    given-server: *modern
    effect: dropped
    reason: Drops a tool whose `$schema` is not a string.
    evidence: run
  - cause: host-addition
    when: {schema: {scope: root, keywords-except: [], value: {$type: "null"}}}
    effect: altered
    silent: true
    edit: remove
    reason: Removes each keyword at the root whose value is null.
    evidence: run
  - cause: host-addition
    when: non-ascii-text
    effect: altered
    silent: true
    edit: {normalize-text: *invisible-characters}
    reason: Normalizes Unicode text, and removes invisible characters.
    evidence: run

  # The inputSchema. The host validates it after it has merged the branches at the root.
  - cause: invalid-schema
    when: {schema: {scope: root, keywords: &combinators [allOf, anyOf, oneOf], value: {$not: {$type: [array, "null"]}}}}
    effect: dropped
    reason: Drops a tool if `allOf`, `anyOf` or `oneOf` at the root of its inputSchema is not a list.
    evidence: run
  - cause: root-alternatives
    when: {schema: {scope: root, keywords: *combinators, value: {$type: array}}}
    effect: altered
    edit:
      steps:
        - when: &one-of {schema: {scope: root, keywords: [oneOf]}}
          edit:
            prefix-description:
              text: "Input constraint: Provide parameters for exactly one of: {groups}.\n\n"
              without-groups: "Input constraint: Provide parameters for exactly one of the documented parameter groups (flattened from a JSON Schema oneOf).\n\n"
        - when: {schema: {scope: root, keywords: [anyOf], matches: {oneOf: {$absent: true}}}}
          edit:
            prefix-description:
              text: "Input constraint: Provide parameters for at least one of: {groups}.\n\n"
              without-groups: "Input constraint: Provide parameters for at least one of the documented parameter groups (flattened from a JSON Schema anyOf).\n\n"
        - when: {schema: {scope: root, matches: {oneOf: {$absent: true}, anyOf: {$absent: true}}}}
          edit:
            prefix-description:
              text: "Input constraint: all listed parameters apply together (flattened from a JSON Schema allOf).\n\n"
        - when: {schema: {scope: root, keywords: [allOf]}}
          edit: &merge {merge-branches: {follow-references: true, require-common: true}}
        - when: {schema: {scope: root, keywords: [anyOf]}}
          edit: *merge
        - when: *one-of
          edit: *merge
        - when:
            schema:
              scope: root
              keywords-except: [type, properties, required, additionalProperties, description, title, $schema, $defs, definitions]
          edit: remove
        - when: &invalid-property-name {property-name-not-matching: {scope: top-level, regex: "^[A-Za-z0-9_.-]{1,64}$"}}
          edit: remove
        - when: {schema: {scope: top-level, matches: {$not: {$type: object}}}}
          edit: remove
        - when: {schema: {scope: root, keywords: [required]}}
          edit: remove-undeclared
        - when: {schema: {scope: root, matches: {required: {$absent: true}}}}
          edit: {merge: {required: []}}
        - when: {schema: {scope: root, matches: {additionalProperties: {$absent: true}}}}
          edit: {merge: {additionalProperties: true}}
    reason: Merges the branches of `allOf`, `anyOf` or `oneOf` at the root into one object, and summarizes them in the description.
    evidence: run
  - cause: property-name
    when: *invalid-property-name
    after-edits: true
    effect: dropped
    reason: Drops a tool unless each top-level property name has 1 to 64 ASCII letters, digits, `_`, `.` and `-`.
    evidence: run
  - cause: invalid-schema
    when: {invalid-schema: {dialect: 2020-12, skip-other-dialects: true}}
    after-edits: true
    effect: dropped
    reason: Drops a tool whose inputSchema is not valid JSON Schema 2020-12, unless `$schema` names another dialect.
    evidence: run
  - cause: property-name
    when: {member: {at: /inputSchema/properties/__proto__, matches: {$absent: false}}}
    effect: altered
    edit: remove
    reason: Removes a top-level property that is named `__proto__`.
    evidence: run

  # The name and the description.
  - cause: long-name
    when: {name-over: 128}
    effect: dropped
    reason: Drops a tool whose name has over 128 characters with the prefix `mcp__SERVER__`.
    evidence: run
  - cause: name-collision
    when: {name-collision: {keeps: first}}
    effect: dropped
    reason: Keeps only the first of the tools whose names are equal after it has replaced characters.
    evidence: run
  - cause: app-only
    when:
      member:
        at: /_meta/ui/visibility
        matches: {$type: array, $not: {$contains: model}}
    effect: dropped
    intended: true
    reason: Hides a tool from the model if its `_meta.ui.visibility` omits "model".
    evidence: run
  - cause: invalid-definition
    when:
      member:
        at: /_meta/ui
        matches: {$any: [{$type: [string, number, boolean, array]}, {visibility: {$type: [string, number, boolean, object]}}]}
    effect: dropped
    reason: Hides a tool from the model if `_meta.ui` is not an object, or its `visibility` is not a list.
    evidence: run
  - cause: name-characters
    when: renamed
    effect: altered
    reason: Replaces each character of a name but ASCII letters, digits, `_` and `-` with `_`.
    evidence: run
  - cause: long-text
    when: {member: {at: /description, matches: {$type: string, $min-length: 4097}}}
    effect: altered
    edit: {steps: [{edit: {truncate: 4096}}, {edit: {append: "… [truncated]"}}]}
    reason: Truncates a description to 4,096 characters.
    evidence: run
  - cause: host-addition
    when: {member: {at: /name, matches: {$regex: '[^\x00-\x7F]'}}}
    effect: altered
    silent: true
    edit: {prefix-description: {text: "[{server} / {tool}] "}}
    reason: Starts the description with the tool's name if that is not ASCII.
    evidence: run
  - cause: host-addition
    when: {member: {at: /description, matches: {$not: {$type: string}}}}
    effect: altered
    silent: true
    edit: {replace: ""}
    reason: Gives a tool with no description an empty one.
    evidence: run

  # A result.
  - cause: invalid-result
    when:
      result-violates:
        properties:
          content: {type: array, items: {$ref: "#/$defs/block"}}
          isError: *optional-boolean
          _meta: {type: object}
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
                  priority: {type: [number, "null"], minimum: 0, maximum: 1}
                  lastModified:
                    type: [string, "null"]
                    pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$'
              _meta: *optional-object
            allOf:
              - if: {properties: {type: {const: text}}}
                then: &text {required: [text], properties: {text: {type: string}}}
              - if: {properties: {type: {enum: [image, audio]}}}
                then:
                  required: [data, mimeType]
                  properties:
                    data: &base64
                      type: string
                      pattern: '^\s*(([A-Za-z0-9+/]\s*){4})*(([A-Za-z0-9+/]\s*){2}(=\s*=\s*)?|([A-Za-z0-9+/]\s*){3}(=\s*)?)?$'
                    mimeType: {type: string}
              - if: {properties: {type: {const: resource_link}}}
                then:
                  required: [uri, name]
                  properties:
                    uri: {type: string}
                    name: {type: string}
                    title: *optional-string
                    description: *optional-string
                    mimeType: *optional-string
                    size: {type: [number, "null"]}
                    icons: *optional-icons
              - if: {properties: {type: {const: resource}}}
                then:
                  required: [resource]
                  properties:
                    resource:
                      type: object
                      required: [uri]
                      properties: {uri: {type: string}, mimeType: *optional-string, _meta: *optional-object}
                      anyOf: [*text, {required: [blob], properties: {blob: *base64}}]
    effect: dropped
    reason: Replaces a result with an error if a block has an unknown type, or a member is missing or has an invalid value.
    evidence: run
  - cause: invalid-result
    when: {result-violates: {properties: {structuredContent: *optional-object}}}
    given-server: *legacy
    effect: dropped
    reason: Replaces a result with an error if its `structuredContent` is not an object, in a revision before 2026-07-28.
    evidence: run
  - cause: invalid-result
    when: {result: {content: {$absent: true}}}
    given-server: *modern
    effect: dropped
    reason: Replaces a result with an error if it has no `content`, in revision 2026-07-28.
    evidence: run
  - cause: output-schema
    when: {unusable-output-schema: ajv-2020}
    given-server: *modern
    effect: dropped
    reason: Fails each call of a tool whose outputSchema it cannot compile, in revision 2026-07-28.
    evidence: run
  - cause: invalid-output
    when: {result: {structuredContent: {$absent: true}, isError: {$not: true}}}
    given-server: *modern
    given-tool: {outputSchema: {}}
    effect: dropped
    reason: Replaces a result with an error if the tool has an outputSchema and the result has no `structuredContent`, in revision 2026-07-28.
    evidence: run
  - cause: invalid-output
    when: {invalid-output: ajv-2020}
    given-server: *modern
    given-result: {isError: {$not: true}}
    effect: dropped
    reason: Replaces a result with an error if its `structuredContent` violates the outputSchema, in revision 2026-07-28.
    evidence: run
  - cause: slow-call
    when: {call-over: 30m}
    effect: dropped
    reason: Ends a call that is silent for 30 minutes.
    evidence: docs
    source: &docs https://code.claude.com/docs/en/mcp
  - cause: structured-content
    when: structured-content
    given-result: &error {isError: true}
    effect: dropped
    reason: Omits the `structuredContent` of an error result.
    evidence: run
  - cause: block-type
    when: {block: {type: resource}}
    given-result: *error
    effect: dropped
    reason: Omits the embedded resources of an error result.
    evidence: run
  - cause: structured-content
    when: {block: {type: text}}
    given-result:
      isError: {$not: true}
      structuredContent: {$absent: false, $not: {$any: [null, {$exact: {}}]}}
    effect: dropped
    reason: Shows the model `structuredContent` in place of the text blocks.
    evidence: run
  - cause: structured-content
    when: structured-content
    given-result: {structuredContent: {$exact: {}}, content: {$contains: {type: text}}}
    effect: dropped
    reason: Shows the model the text blocks if `structuredContent` is empty.
    evidence: run
  - cause: block-type
    when:
      block:
        $any:
          - {type: audio}
          - {type: image, data: &not-raster-image {$type: string, $not: {$regex: "^(iVBORw0KGg|/9j/|R0lGOD|UklGR)"}}}
          - {type: resource, resource: {blob: *not-raster-image, text: {$absent: true}}}
    effect: dropped
    reason: Saves audio, and binary data other than a PNG, JPEG, GIF or WebP image, to a file, and shows the model only the path.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 11024, unit: utf-16, overflow: truncated}}
    given-result: *error
    effect: altered
    reason: Keeps 5,000 characters at each end of an error text of over 11,024 characters.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 50000, unit: utf-16, overflow: saved-to-file}}
    given-tool: {$not: {_meta: {anthropic/maxResultSizeChars: {$min: 50001}}}}
    given-result: {content: {$not: {$contains: {type: image}}}}
    effect: altered
    reason: Saves a result of over 50,000 characters to a file, and shows the model at most its first 2 KB.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 100000, unit: utf-16, overflow: truncated}}
    given-result: {content: {$contains: {type: image}}}
    effect: altered
    reason: Truncates the text of a result that has an image to about 100,000 characters.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 500000, unit: utf-16, overflow: saved-to-file}}
    effect: altered
    reason: Saves a result of over 500,000 characters to a file, whatever limit the tool declares.
    evidence: docs
    source: *docs
