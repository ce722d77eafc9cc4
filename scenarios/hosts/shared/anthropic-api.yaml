# What the Anthropic API requires in every mode.

- cause: name-characters
  when: {name-not-matching: "^[A-Za-z0-9_-]+$"}
  effect: rejects-request
  reason: Accepts only letters, digits, `_` and `-` in a name.
  evidence: docs
  source: &tools https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
- cause: long-name
  when: {name-over: 128}
  effect: rejects-request
  reason: Accepts a name of at most 128 characters.
  evidence: docs
  source: *tools
- cause: invalid-schema
  when: {invalid-schema: {dialect: 2020-12}}
  effect: rejects-request
  reason: Rejects an inputSchema that is not valid JSON Schema 2020-12.
  evidence: docs
  source: &schemas https://code.claude.com/docs/en/mcp
- cause: root-alternatives
  when: {schema: {scope: root, keywords: [oneOf, anyOf, allOf]}}
  effect: rejects-request
  reason: Rejects `oneOf`, `anyOf` and `allOf` at the root of an inputSchema.
  evidence: docs
  source: *schemas
- cause: property-name
  when: {property-name-not-matching: {scope: top-level, regex: "^[A-Za-z0-9_.-]{1,64}$"}}
  effect: rejects-request
  reason: Requires each top-level property name to have 1 to 64 ASCII letters, digits, `_`, `.` and `-`.
  evidence: docs
  source: *schemas
- cause: block-type
  when: {block: {type: image, mimeType: {$not: {$any: [image/jpeg, image/png, image/gif, image/webp]}}}}
  effect: dropped
  reason: Supports only JPEG, PNG, GIF and WebP images.
  fix: Return the image as PNG or JPEG.
  evidence: docs
  source: https://platform.claude.com/docs/en/build-with-claude/vision
