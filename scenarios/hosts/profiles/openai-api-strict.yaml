# The rules for a function that has `strict: true`. The limits on a schema's total size and depth have no rule.
format: 1
id: openai-api-strict
name: OpenAI API (strict mode)
version: 2027-01-09
kind: model-api
opt-in: true

rules:
  - include: openai-api
  - cause: unsupported-keyword
    when: {schema: {matches: {type: {$any: [object, {$type: array, $contains: object}]}, additionalProperties: {$not: false}}}}
    effect: rejects-request
    reason: "Requires `additionalProperties: false` in every object."
    fix: "Add `additionalProperties: false` to the object, and replace a free-form map with an array of key and value pairs."
    evidence: docs
    source: &guide https://developers.openai.com/api/docs/guides/structured-outputs
  - cause: unsupported-keyword
    when: optional-property
    effect: rejects-request
    reason: Requires every property to be in `required`.
    fix: Add the property to `required`, and allow null as its value.
    evidence: docs
    source: *guide
  - cause: enum-value
    when: {schema: {keywords: [enum], value: {$min-length: 1001}}}
    effect: rejects-request
    reason: Accepts at most 1,000 enum values.
    fix: Replace the `enum` with a string, and validate the value in the server.
    evidence: docs
    source: *guide
  - cause: unsupported-keyword
    when: {schema: {scope: nested, keywords: [allOf]}}
    effect: rejects-request
    reason: Rejects `allOf`.
    evidence: reports
    source: https://github.com/makenotion/notion-mcp-server/issues/102
  - cause: unsupported-keyword
    when: {schema: {scope: nested, keywords: [oneOf]}}
    effect: rejects-request
    reason: Rejects `oneOf`.
    fix: Replace `oneOf` with `anyOf`.
    evidence: reports
    source: https://github.com/TanStack/ai/pull/786
