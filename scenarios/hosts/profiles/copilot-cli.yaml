# The runs used a custom Chat Completions provider, and a model that accepts images. GitHub's own service may differ.
format: 1
id: copilot-cli
name: GitHub Copilot CLI
version: 1.0.102
revision: 2026-07-28
launch: ../launch/copilot-cli.yaml

names:
  prefix: "{server}-"
  punycode: true
  replace: {regex: "[^A-Za-z0-9_-]", with: "-"}
  shorten: {max-length: 64, keep-start: 64, number-duplicates: true}

rules:
  # The server and its list.
  - cause: exits-on-discover
    when: exits-on-discover
    effect: drops-list
    reason: Does not restart a server that exits on `server/discover`.
    evidence: run
  - cause: slow-start
    when: {startup-over: 70s}
    effect: drops-list
    reason: Waits about 70 s for a server to start.
    evidence: run
  - cause: long-text
    when: {instructions-over: 0}
    effect: altered
    reason: Does not give the model the server's instructions.
    fix: State what the model must know in the descriptions of the tools.
    evidence: run
  - cause: later-page
    when: {pages-over: 1000}
    effect: drops-list
    reason: Drops every tool if the list has over 1,000 pages.
    evidence: run
  - cause: invalid-definition
    when: {definition-violates: {type: object}}
    effect: dropped
    reason: Ignores an entry of the list that is not an object.
    evidence: run

  # The name.
  - cause: name-collision
    when: {name-collision: {keeps: last-by-name-and-json}}
    effect: dropped
    reason: Keeps only one of the tools whose names are equal after it has replaced characters.
    evidence: run
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Converts a name that is not ASCII to Punycode, and replaces each character but letters, digits and `_` with `-`.
    evidence: run
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Truncates a name to 64 characters, including the server's name.
    evidence: run

  # The type of the inputSchema.
  - cause: invalid-definition
    when: {member: {at: /inputSchema, matches: {$not: {$type: object}}}}
    effect: altered
    edit: {replace: {type: object}}
    reason: Shows a tool with no parameters if its inputSchema is not an object.
    evidence: run
  - cause: host-addition
    when: {schema: {scope: root}}
    effect: altered
    silent: true
    edit:
      steps:
        - edit: {merge: {type: object}}
        - when: {schema: {scope: root, matches: {properties: {$not: {$type: object}}}}}
          edit: {merge: {properties: {}}}
        - when: {member: {at: /description, matches: {$not: {$type: string}}}}
          edit: {replace: ""}
    reason: Gives each inputSchema the type "object" and `properties`, and each tool a description.
    evidence: run

  # The subschemas.
  - cause: array-without-items
    when:
      schema:
        through: &schema-keywords [properties, items, prefixItems, additionalItems, additionalProperties, anyOf, oneOf, allOf, $defs, definitions]
        keywords: [items]
        value: &list {$type: array}
    effect: altered
    edit:
      steps:
        - when: {schema: {through: *schema-keywords, keywords: [items], value: {$type: array, $not: {$contains: {}}}}}
          edit: {replace: {}}
        - when: {schema: {through: *schema-keywords, keywords: [items], value: {$type: array, $length: 1}}}
          edit: {rewrite: {items: "${first}"}}
        - when: {schema: {through: *schema-keywords, keywords: [items], value: *list}}
          edit: {rewrite: {items: {anyOf: "${value}"}}}
    reason: Replaces a list in `items` with the union of its schemas, so that their order is lost.
    fix: Describe a tuple with `prefixItems` beside `items`, or as an object.
    evidence: run
  - cause: boolean-schema
    when:
      schema:
        through: *schema-keywords
        under: &boolean-positions [properties, items, prefixItems, additionalItems, anyOf, oneOf, allOf, $defs, definitions]
        matches: {$exact: false}
    effect: altered
    edit: {replace: {description: "{schema: false}"}}
    reason: Replaces the schema `false` with one that accepts any value.
    evidence: run
  - cause: host-addition
    when: {schema: {scope: root}}
    effect: altered
    silent: true
    edit:
      steps:
        - when: {schema: {through: *schema-keywords, under: *boolean-positions, matches: {$exact: true}}}
          edit: {replace: {}}
        - when: {schema: {through: *schema-keywords, matches: {type: array, items: {$not: {$type: object}}}}}
          edit: {merge: {items: {}}}
        - when: {schema: {through: *schema-keywords, keywords: [required], value: {$type: boolean}}}
          edit: remove
        - when: {schema: {through: *schema-keywords, keywords: [type], value: bool}}
          edit: {replace: boolean}
    reason: Writes `true` and a missing `items` as `{}`, removes a boolean `required`, and corrects the type "bool".
    evidence: run

  # The keywords at the root.
  - cause: removed-constraint
    when: {schema: {scope: root, keywords: [enum, not]}}
    effect: altered
    edit: remove
    reason: Removes `enum` and `not` from the root of the inputSchema.
    evidence: run
  - cause: root-alternatives
    when: {schema: {scope: root, keywords: [allOf], value: *list}}
    effect: altered
    edit: {steps: [{edit: {merge-branches: {overwrite: true}}}, {edit: remove}]}
    reason: Merges the properties of an `allOf` at the root into one object, and omits each branch that is a `$ref`.
    evidence: run
  - cause: root-alternatives
    when: {schema: {scope: root, keywords: [anyOf, oneOf], value: *list}}
    effect: altered
    edit:
      steps:
        - when: &any-of {schema: {scope: root, keywords: [anyOf], value: *list}}
          edit: &merge {merge-branches: {join-enums: true, widen-omitted: true}}
        - when: &one-of {schema: {scope: root, keywords: [oneOf], value: *list}}
          edit: *merge
        - when: *any-of
          edit: {move-to-description: [anyOf]}
        - when: *one-of
          edit: {move-to-description: [oneOf]}
    reason: Moves `anyOf` and `oneOf` at the root into the description, and shows their properties as optional, some with no type.
    evidence: run

  # The constraints.
  - cause: described-constraint
    when:
      schema:
        through: [properties, items, additionalProperties, anyOf, oneOf, allOf, $defs, definitions]
        keywords: &constraints [
          contentEncoding, contentMediaType, not, minLength, maxLength, pattern, format,
          minimum, maximum, multipleOf, exclusiveMinimum, exclusiveMaximum, patternProperties, minItems, maxItems, uniqueItems,
          unevaluatedProperties, propertyNames, minProperties, maxProperties, unevaluatedItems, contains, minContains, maxContains,
          if, then, else, dependentRequired, dependentSchemas]
    effect: altered
    edit: {move-to-description: *constraints}
    reason: Moves this constraint into the description, as it does all bounds, lengths, patterns and formats.
    evidence: run

  # A result.
  # The condition is that of `rust-sdk-results`, but this host passes the content on in its error.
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
    effect: altered
    final: true
    reason: Reports the call as failed, in an error that quotes the whole result, if a block has an unknown type, or a member is missing or has the wrong type.
    evidence: run
  - cause: block-type
    when: {block: {type: {$any: [audio, resource_link]}}}
    effect: dropped
    reason: Omits audio and resource links from a result.
    evidence: run
  - cause: block-type
    when: {block: {$any: [{type: image}, &binary-resource {type: resource, resource: {text: {$absent: true}}}]}}
    given-result: {isError: true}
    effect: dropped
    reason: Omits the images and binary resources of an error result.
    evidence: run
  - cause: block-type
    when:
      block:
        type: image
        $not:
          $any:
            # The data must end with the last chunk of a PNG, or the trailer of a GIF.
            - {mimeType: image/png, data: &png {$regex: '^iVBORw0KGg.*(SUVORK5CYII=?|RU5ErkJggg=*|TkSuQmCC)$'}}
            - {mimeType: image/gif, data: &gif {$regex: '^R0lGOD.*(Ow=*|[DTjz]s=?|7)$'}}
            - {mimeType: image/jpeg, data: &jpeg {$regex: ^/9j/}}
            - {mimeType: image/webp, data: &webp {$regex: ^UklGR}}
    effect: dropped
    reason: Replaces an image with a notice unless it is a valid PNG, JPEG, GIF or WebP image of its declared type.
    evidence: run
  - cause: block-type
    when: {block: {$all: [*binary-resource], resource: {blob: {$not: {$any: [*png, *gif, *jpeg, *webp]}}}}}
    effect: dropped
    reason: Omits a binary resource unless it is an image.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 20480, unit: bytes, overflow: saved-to-file}}
    effect: altered
    reason: Saves a result of over 20 KiB to a file, and shows the model about 500 characters of it.
    evidence: run
