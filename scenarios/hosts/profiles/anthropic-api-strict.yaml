# The rules for a tool that has `strict: true`.
format: 1
id: anthropic-api-strict
name: Anthropic API (strict mode)
version: 2027-01-09
kind: model-api
opt-in: true

rules:
  - include: anthropic-api
  - cause: too-many-tools
    when: {tools-over: 256}
    effect: rejects-request
    reason: Accepts at most 256 strict tools.
    evidence: docs
    source: &schema-rules https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
  - cause: unsupported-keyword
    when: {schema: {keywords: [oneOf, not, minimum, maximum, exclusiveMinimum, exclusiveMaximum, minLength, maxLength]}}
    effect: rejects-request
    reason: Rejects `oneOf`, `not`, numeric bounds and string lengths.
    evidence: docs
    source: *schema-rules
  - cause: unsupported-keyword
    when: {schema: {keywords: [minItems], value: {$min: 2}}}
    effect: rejects-request
    reason: Accepts only 0 and 1 for `minItems`.
    evidence: docs
    source: *schema-rules
  - cause: unsupported-keyword
    when: {schema: {matches: {type: {$any: [object, {$type: array, $contains: object}]}, additionalProperties: {$not: false}}}}
    effect: rejects-request
    reason: "Requires `additionalProperties: false` in every object."
    fix: "Add `additionalProperties: false` to the object, and replace a free-form map with an array of key and value pairs."
    evidence: docs
    source: *schema-rules
  - cause: unsupported-keyword
    when: recursive-schema
    effect: rejects-request
    reason: Rejects a recursive schema.
    fix: Unroll the recursion to a fixed depth, or accept a flat list whose items refer to each other by id.
    evidence: docs
    source: *schema-rules
  - cause: pattern-syntax
    when: {schema: {keywords: [pattern], value: {$regex: '(^|[^\\])(\(\?<?[=!]|\\[1-9])'}}}
    effect: rejects-request
    reason: Rejects lookaround and backreferences in a `pattern`.
    fix: Remove the lookaround or the backreference from the `pattern`, and validate the value in the server.
    evidence: docs
    source: *schema-rules
