# What the OpenAI API requires in every mode.

- cause: name-characters
  when: {name-not-matching: "^[A-Za-z0-9_-]+$"}
  effect: rejects-request
  reason: Accepts only letters, digits, `_` and `-` in a name.
  evidence: docs
  source: &openapi https://github.com/openai/openai-openapi/blob/8485dc7/openapi.yaml
- cause: long-name
  when: {name-over: 64}
  effect: rejects-request
  reason: Accepts a name of at most 64 characters in Chat Completions, and 128 in Responses.
  evidence: docs
  source: *openapi
- cause: too-many-tools
  when: {tools-over: 128}
  effect: rejects-request
  reason: Accepts at most 128 tools in a Chat Completions request.
  evidence: reports
  source: https://github.com/zed-industries/zed/issues/32946
- cause: invalid-definition
  when: {member: {at: /inputSchema/type, matches: {$not: object}}}
  effect: rejects-request
  reason: Rejects an inputSchema that does not have the type "object".
  evidence: reports
  source: &root-report https://github.com/langchain-ai/langchainjs/issues/9804
- cause: root-alternatives
  when: {schema: {scope: root, keywords: [oneOf, anyOf, allOf, enum, not]}}
  effect: rejects-request
  reason: Rejects `oneOf`, `anyOf`, `allOf`, `enum` and `not` at the root of an inputSchema.
  evidence: reports
  source: *root-report
# The reports show only schemas that have no other keyword for their members.
- cause: missing-properties
  when:
    schema:
      scope: root
      matches:
        type: object
        properties: &absent {$absent: true}
        additionalProperties: *absent
        patternProperties: *absent
        anyOf: *absent
        oneOf: *absent
        allOf: *absent
        $ref: *absent
  effect: rejects-request
  reason: Rejects an inputSchema that has no `properties`.
  evidence: reports
  source: https://github.com/openai/openai-agents-python/issues/449
- cause: array-without-items
  when: {schema: {skip-unused-definitions: true, matches: {type: array, items: {$absent: true}}}}
  effect: rejects-request
  reason: Rejects an array that has no `items`, even if it has `prefixItems`.
  evidence: reports
  source: https://github.com/PrefectHQ/fastmcp/issues/2464
# Hosts that do not request strict mode get this error too.
- cause: pattern-syntax
  when: {schema: {skip-unused-definitions: true, keywords: [pattern], value: {$regex: '(^|[^\\])\(\?<?[=!]'}}}
  effect: rejects-request
  reason: Rejects lookahead and lookbehind in a `pattern`, as in Zod 4's pattern for an email address.
  fix: "Remove the lookaround from the `pattern`, and validate the value in the server. In Zod, use `z.email({ pattern: z.regexes.html5Email })`."
  evidence: reports
  source: https://github.com/cline/cline/pull/14019
