# Each `source` is a path in https://github.com/openai/codex.
format: 1
id: codex
name: Codex
version: 0.183.0
revision: 2026-07-28
launch: ../launch/codex.yaml

# The model sees each name inside the namespace `mcp__SERVER`.
names:
  replace: {regex: "[^A-Za-z0-9_]", with: _}
  hash: {of: "{server}\0{server}\0\0{tool}\0{tool}", digits: 12, max-length: 128, namespace: "mcp__{server}__"}

rules:
  # The server and its list.
  - cause: slow-start
    when: {startup-over: 30s}
    effect: drops-list
    reason: Waits 30 s for a server to start.
    evidence: run
  - cause: slow-start
    when: {startup-over: 1s}
    effect: altered
    reason: Sends its first request without the tools of a server that takes over 1 s to start, unless the user marks it as required.
    evidence: run
  - cause: unsupported-protocol
    when: {transport-not-in: [stdio, streamable-http]}
    effect: drops-list
    reason: Does not support the HTTP+SSE transport.
    evidence: source
    source: codex-rs/config/src/mcp_types.rs
  - cause: too-many-tools
    when: {tools-over: 2048}
    effect: drops-list
    reason: Drops every tool if the server has over 2,048.
    evidence: run
  - cause: later-page
    when: {pages-over: 100}
    effect: drops-list
    reason: Drops every tool if the list has over 100 pages.
    evidence: run
  - cause: invalid-definition
    when:
      definition-violates:
        type: object
        required: [name, inputSchema]
        properties:
          name: {type: string}
          title: &optional-string {type: [string, "null"]}
          description: *optional-string
          inputSchema: {type: object}
          outputSchema: &optional-object {type: [object, "null"]}
          annotations:
            type: [object, "null"]
            properties:
              title: *optional-string
              readOnlyHint: &optional-boolean {type: [boolean, "null"]}
              destructiveHint: *optional-boolean
              idempotentHint: *optional-boolean
              openWorldHint: *optional-boolean
          icons:
            type: [array, "null"]
            items:
              type: object
              required: [src]
              properties:
                src: {type: string}
                mimeType: *optional-string
                sizes: {type: [array, "null"], items: {type: string}}
                theme: {enum: [light, dark, null]}
          _meta: *optional-object
    effect: drops-list
    reason: Drops every tool if a member of one definition is missing or has the wrong type.
    evidence: run

  # The name.
  - cause: name-collision
    when: {name-collision: {keeps: first}}
    effect: dropped
    reason: Keeps only the first of the tools that have the same name.
    evidence: run
  - cause: app-only
    when: {member: {at: /_meta/ui/visibility, matches: {$type: array, $not: {$contains: model}}}}
    effect: dropped
    intended: true
    reason: Hides a tool from the model if its `_meta.ui.visibility` omits "model".
    evidence: run
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Replaces each character of a name but ASCII letters, digits and `_` with `_`.
    evidence: run
  - cause: name-collision
    when: {renamed-by: collision}
    effect: altered
    reason: Appends a hash to names that are equal after it has replaced characters.
    evidence: run
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Replaces the end of a name with a hash if it has over 128 characters with its namespace.
    evidence: run

  # The keywords that the host cannot deserialize.
  - cause: invalid-schema
    when:
      schema:
        through: &read-keywords [properties, items, additionalProperties, anyOf, oneOf, allOf, $defs, definitions]
        skip-unused-definitions: true
        keywords: [items, additionalProperties]
        value: {$type: [array, string, number]}
    effect: dropped
    reason: Drops a tool if `items` or `additionalProperties` is not one schema, as in a draft-07 tuple.
    fix: Give `items` and `additionalProperties` one schema each. Describe a tuple with `prefixItems` beside `items`, or as an object.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        under: [properties, anyOf, oneOf, allOf, $defs, definitions]
        matches: {$type: [array, string, number, "null"]}
    effect: dropped
    reason: Drops a tool if one of its subschemas is neither an object nor a boolean.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [required]
        value: {$not: {$any: [{$each: {$type: string}}, null]}}
    effect: dropped
    reason: Drops a tool if `required` is not a list of strings.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [properties]
        value: {$type: [array, string, number, boolean]}
    effect: dropped
    reason: Drops a tool if `properties` is not an object.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [anyOf, oneOf, allOf]
        value: &not-list {$type: [object, string, number, boolean]}
    effect: dropped
    reason: Drops a tool if `anyOf`, `oneOf` or `allOf` is not a list.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [enum]
        value: *not-list
        matches: {const: {$absent: true}}
    effect: dropped
    reason: Drops a tool if `enum` is not a list.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [$ref, description]
        value: {$type: [object, array, number, boolean]}
        # The host empties any other subschema, so it never reads its keywords.
        matches: &recognized
          $any:
            - &typed
              type:
                $any:
                  - &type-name {$any: [string, object, integer, array, number, boolean, "null"]}
                  - {$type: array, $contains: *type-name}
            - &composed {$any: [{$ref: &present {$absent: false}}, {anyOf: *present}, {oneOf: *present}, {allOf: *present}]}
            - &like-object {$any: [{properties: *present}, {required: *present}, {additionalProperties: *present}]}
            - &like-array {$any: [{items: *present}, {prefixItems: *present}]}
            - &like-string {$any: [{enum: *present}, {const: *present}, {format: *present}]}
            - &like-number
              $any: [{minimum: *present}, {maximum: *present}, {exclusiveMinimum: *present}, {exclusiveMaximum: *present}, {multipleOf: *present}]
    effect: dropped
    reason: Drops a tool if a `description` or a `$ref` in its inputSchema is not a string.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [minItems]
        value: {$not: {$any: [{$type: integer, $min: 0}, null]}}
        matches: *recognized
    effect: dropped
    reason: Drops a tool if `minItems` is not a whole number.
    evidence: run
  - cause: invalid-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [minItems]
        value: {$type: integer, $min: 0}
        float-value: true
        matches: *recognized
    effect: dropped
    reason: Drops a tool if `minItems` is written with a fraction or an exponent, as in `1.0`.
    fix: Write `minItems` as an integer, such as `1`.
    evidence: run
  - cause: unsupported-keyword
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [encrypted]
        value: {$not: {$any: [false, null]}}
        matches: *recognized
    effect: dropped
    reason: Drops a tool whose inputSchema has the keyword `encrypted`, which it reserves.
    evidence: run
  - cause: invalid-definition
    when: {member: {at: /inputSchema/type, matches: {$any: ["null", ["null"]]}}}
    effect: dropped
    reason: Drops a tool whose inputSchema has the type "null".
    evidence: run

  # How the host fits a schema into its own model of JSON Schema.
  - cause: host-addition
    when: {schema: {scope: root, matches: {properties: {$not: {$type: object}}}}}
    effect: altered
    silent: true
    edit: {merge: {properties: {}}}
    reason: Adds `properties` to an inputSchema that has none.
    evidence: run
  - cause: boolean-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        under: [properties, items, anyOf, oneOf, allOf, $defs, definitions]
        matches: {$type: boolean}
    effect: altered
    edit: {replace: {type: string}}
    reason: Replaces the schemas `true` and `false` with that of a string.
    evidence: run
  - cause: untyped-schema
    when:
      schema:
        scope: nested
        through: *read-keywords
        skip-unused-definitions: true
        matches: {$not: *recognized, $type: object, $min-length: 1}
    effect: altered
    edit: {replace: {}}
    reason: Empties a subschema whose type it cannot infer, so that its description is lost too.
    evidence: run
  - cause: untyped-schema
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        matches: {$not: {$any: [*typed, *composed, *like-object, *like-array]}, $all: [*like-string]}
    effect: altered
    edit: {merge: {type: string}}
    reason: Gives the type "string" to an `enum`, a `const` or a `format` with no type, whatever its values are.
    evidence: run
  - cause: host-addition
    when: {schema: {scope: root}}
    effect: altered
    silent: true
    edit:
      steps:
        - when: {schema: {through: *read-keywords, matches: {$not: {$any: [*typed, *composed]}, $all: [*like-object]}}}
          edit: {merge: {type: object}}
        - when: {schema: {through: *read-keywords, matches: {$not: {$any: [*typed, *composed]}, $all: [*like-array]}}}
          edit: {merge: {type: array}}
        - when: {schema: {through: *read-keywords, matches: {$not: {$any: [*typed, *composed]}, $all: [*like-number]}}}
          edit: {merge: {type: number}}
        - when: {schema: {through: *read-keywords, keywords: [type], value: {$type: array}}}
          edit: {retain-items: *type-name}
        - when: {schema: {through: *read-keywords, keywords: [type], value: {$type: array, $length: 1}}}
          edit: {rewrite: {type: "${first}"}}
        - when: {schema: {through: *read-keywords, keywords: [const]}}
          edit: {rewrite: {enum: ["${value}"]}}
        - when:
            schema:
              through: *read-keywords
              matches: {properties: {$absent: true}, type: {$any: [object, {$type: array, $contains: object}]}}
          edit: {merge: {properties: {}}}
    reason: Infers a missing type from the other keywords, and writes `const` as an `enum`.
    evidence: run
  - cause: array-without-items
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        matches: {items: {$absent: true}, type: {$any: [array, {$type: array, $contains: array}]}}
    effect: altered
    edit: {merge: {items: {type: string}}}
    reason: Declares the items of an array as strings if it has no `items`.
    evidence: run
  - cause: removed-constraint
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [
          pattern, format, minLength, maxLength, contentEncoding, contentMediaType, contentSchema,
          minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf,
          prefixItems, additionalItems, unevaluatedItems, contains, minContains, maxContains, maxItems, uniqueItems,
          patternProperties, unevaluatedProperties, propertyNames, minProperties, maxProperties,
          dependencies, dependentRequired, dependentSchemas, not, if, then, else, nullable]
    effect: altered
    reason: Removes this constraint from the schema, as it does all bounds, lengths, patterns and formats.
    evidence: run
  - cause: removed-annotation
    when:
      schema:
        through: *read-keywords
        skip-unused-definitions: true
        keywords: [default, examples, deprecated]
        value: {$not: null}
    effect: altered
    reason: Removes `default`, `examples` and `deprecated` from the schema.
    evidence: run
  # This edit includes those of the two rules above. A `$ref` under a removed keyword keeps its target only inside a definition.
  - cause: host-addition
    when: {schema: {scope: root}}
    effect: altered
    silent: true
    edit:
      steps:
        - when:
            schema:
              through: &structure-keywords [properties, items, additionalProperties, anyOf, oneOf, allOf]
              keywords-except: &kept-keywords [
                type, description, enum, items, minItems, properties, required, additionalProperties,
                anyOf, oneOf, allOf, $ref, $defs, definitions, encrypted]
          edit: remove
        - when: unused-definition
          edit: remove
        - when: {schema: {through: *read-keywords, keywords-except: *kept-keywords}}
          edit: remove
        - when: {schema: {through: *read-keywords, keywords-except: [], value: {$type: "null"}}}
          edit: remove
        - when: {schema: {through: *read-keywords, keywords: &definitions [$defs, definitions], value: {$not: {$type: object}}}}
          edit: remove
        - when: {schema: {scope: root, keywords: *definitions, value: {$length: 0}}}
          edit: remove
        - when: {member: {at: /description, matches: {$not: {$type: string}}}}
          edit: {replace: ""}
    reason: Removes titles, unknown keywords and unused definitions.
    evidence: run

  # Each step applies only if the schema is still too large.
  - cause: large-schema
    when: &too-large {schema-bytes-over: 5000}
    effect: altered
    edit: {steps: [{when: {schema: {keywords: [description]}}, edit: remove}]}
    reason: Removes every description from an inputSchema of over 5,000 bytes.
    evidence: run
  - cause: large-schema
    when: *too-large
    effect: altered
    edit:
      steps:
        - when: {schema: {through: *structure-keywords, matches: {$ref: {$regex: '^#/(\$defs|definitions)/'}}}}
          edit: &empty {replace: {}}
        - when: {schema: {scope: root, keywords: *definitions}}
          edit: remove
    reason: Removes the definitions, and empties each reference to one, if the inputSchema still has over 5,000 bytes.
    evidence: run
  - cause: large-schema
    when: *too-large
    effect: altered
    edit:
      steps:
        - when:
            schema:
              through: *structure-keywords
              min-depth: 3
              matches: {$any: [*composed, {items: *present}, {properties: *present}, {additionalProperties: *present}]}
          edit: *empty
    reason: Empties each object, array and union from depth 3, if the inputSchema still has over 5,000 bytes.
    evidence: run
  - cause: large-schema
    when: *too-large
    effect: altered
    edit:
      steps:
        - when: {schema: {through: *structure-keywords, matches: {$any: [{anyOf: *present}, {oneOf: *present}, {allOf: *present}]}}}
          edit: *empty
    reason: Empties each subschema with `anyOf`, `oneOf` or `allOf`, if the inputSchema still has over 5,000 bytes.
    evidence: run

  # A result.
  - include: rust-sdk-results
  - cause: slow-call
    when: {call-over: 300s}
    effect: dropped
    reason: Waits 300 s for the result of a call.
    evidence: source
    source: codex-rs/codex-mcp/src/rmcp_client.rs
  - cause: structured-content
    when: {block: {}}
    given-result: {structuredContent: {$absent: false, $not: null}}
    effect: dropped
    reason: Shows the model `structuredContent` in place of all content blocks, including images.
    evidence: run
  - cause: block-type
    when: {block: {type: audio}}
    effect: dropped
    reason: Replaces audio with a notice, unless the model accepts audio.
    evidence: run
  - cause: block-type
    when: {block: {type: image, data: {$not: {$regex: "^(data:[^,]*,)?(iVBORw0KGg|/9j/|R0lGOD|UklGR)"}}}}
    effect: dropped
    reason: Replaces an image with a notice unless it is a PNG, JPEG, GIF or WebP image.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 48000, unit: bytes, overflow: truncated}}
    effect: altered
    reason: Removes the middle of a result of over 48,000 bytes, which is its estimate of 12,000 tokens.
    evidence: run
