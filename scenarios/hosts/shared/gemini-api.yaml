# What the Gemini API requires in every mode.

- cause: name-characters
  when: {name-not-matching: "^[A-Za-z_][A-Za-z0-9_.:-]*$"}
  effect: rejects-request
  reason: Requires a name to start with a letter or `_`, and to have only letters, digits, `_`, `.`, `:` and `-`.
  evidence: docs
  source: &types https://github.com/googleapis/python-genai/blob/bbd1aae3/google/genai/types.py
- cause: long-name
  when: {name-over: 128}
  effect: rejects-request
  reason: Accepts a name of at most 128 characters.
  evidence: docs
  source: *types
- cause: too-many-tools
  when: {tools-over: 512}
  effect: rejects-request
  reason: Accepts at most 512 functions.
  evidence: docs
  source: *types
# Unlike the other limits of `parameters`, this one also affects hosts that convert schemas for that field.
- cause: enum-value
  when: {schema: {skip-unused-definitions: true, keywords: [enum], value: {$type: array, $contains: ""}}}
  effect: rejects-request
  reason: Rejects an empty string in an `enum`, if the host sends the schema as `parameters`.
  evidence: reports
  source: https://github.com/sbroenne/mcp-server-excel/issues/607
