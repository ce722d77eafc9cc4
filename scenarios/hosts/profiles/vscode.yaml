# A `source` is a path in https://github.com/microsoft/vscode at b285c0292b5.
format: 1
id: vscode
name: VS Code
version: 1.133.0
revision: 2025-11-25

names:
  prefix: mcp_{server}_
  replace: {regex: "[^A-Za-z0-9_-]", with: _, utf-16: true}
  shorten: {max-length: 64, keep-start: 64}

rules:
  - cause: unsupported-protocol
    when: {revision-not-in: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    effect: drops-list
    reason: Opens each session with `initialize`.
    evidence: source
    source: src/vs/workbench/contrib/mcp/common/mcpServerRequestHandler.ts
  - cause: invalid-schema
    when: {invalid-schema: {dialect: draft-07}}
    effect: dropped
    reason: Drops a tool whose inputSchema is not valid JSON Schema draft-07.
    evidence: source
    source: &server src/vs/workbench/contrib/mcp/common/mcpServer.ts
  - cause: app-only
    when: {member: {at: /_meta/ui/visibility, matches: {$type: array, $not: {$contains: model}}}}
    effect: dropped
    intended: true
    reason: Hides a tool from the model if its `_meta.ui.visibility` omits "model".
    evidence: source
    source: *server
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Replaces each character of a name but letters, digits, `_` and `-` with `_`.
    evidence: source
    source: *server
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Truncates a prefixed name to 64 characters.
    evidence: source
    source: *server
  - cause: array-without-items
    when:
      schema:
        through: &visited-keywords [properties, items, patternProperties, additionalProperties, anyOf, allOf, oneOf, not, if, then, else, contains]
        matches: {type: array, items: {$any: [{$absent: true}, false]}}
    effect: rejects-request
    reason: Fails each chat request if an array has no `items`, even if it has `prefixItems`.
    evidence: source
    source: &normalizer extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
  - cause: invalid-definition
    when: {member: {at: /inputSchema, matches: {type: {$not: object}}}}
    effect: altered
    edit: {replace: {type: object, properties: {}}}
    reason: Removes all parameters if the inputSchema does not have the type "object".
    evidence: source
    source: *normalizer
  - cause: root-alternatives
    when: {schema: {scope: root, keywords: [oneOf, anyOf, allOf, not, if, then, else]}}
    effect: altered
    edit: remove
    reason: Removes `oneOf`, `anyOf`, `allOf`, `not`, `if`, `then` and `else` from the root of an inputSchema.
    evidence: source
    source: *normalizer
  - cause: undeclared-required
    when: {undeclared-required: {through: *visited-keywords, matches: {type: object, properties: {$type: object}}}}
    effect: altered
    reason: Removes each name from `required` that is not in `properties`.
    evidence: source
    source: *normalizer
  - cause: too-many-tools
    when: {tools-over: 128}
    effect: altered
    reason: Sends at most 128 tools in a request, so it puts tools in groups that the model must expand first.
    evidence: source
    source: extensions/copilot/src/extension/tools/common/virtualTools/virtualToolsConstants.ts
  - cause: structured-content
    when: {block: {type: text}}
    given-result: {structuredContent: {$type: [object, array]}}
    effect: dropped
    reason: Shows the model `structuredContent` in place of the text blocks.
    evidence: source
    source: &results src/vs/workbench/contrib/mcp/common/mcpLanguageModelToolContribution.ts
  - cause: block-type
    when: {block: {annotations: {audience: {$type: array, $not: {$contains: assistant}}}}}
    effect: dropped
    reason: Withholds a block from the model if its `audience` does not have "assistant".
    fix: Add "assistant" to the `audience` of each block that the model needs.
    evidence: source
    source: *results
  - cause: large-result
    when: {result-over: {max: 8192, unit: bytes, overflow: saved-to-file}}
    effect: altered
    reason: Saves a result of over 8 KiB to a file.
    evidence: source
    source: extensions/copilot/src/platform/configuration/common/configurationService.ts
