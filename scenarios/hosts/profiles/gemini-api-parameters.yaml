# The rules for a schema that is sent unchanged as `parameters`, which accepts only a subset of OpenAPI 3.0.
# The profile is opt-in because most hosts convert the schema first, or send it as `parametersJsonSchema`.
format: 1
id: gemini-api-parameters
name: Gemini API (parameters field)
version: 2027-01-09
kind: model-api
opt-in: true

rules:
  - include: gemini-api
  - cause: unsupported-keyword
    when: {schema: {keywords: [$schema, const, exclusiveMinimum, exclusiveMaximum, multipleOf, uniqueItems]}}
    effect: rejects-request
    reason: Rejects a keyword outside its subset, such as `$schema`, `const` or `exclusiveMinimum`.
    evidence: reports
    source: https://github.com/pizza-bot-app/pizza-bot/issues/62
  - cause: unsupported-keyword
    when: {schema: {keywords: [type], value: {$type: array}}}
    effect: rejects-request
    reason: Rejects a list of types.
    fix: Give the subschema one `type`, and leave an optional property out of `required`.
    evidence: reports
    source: https://github.com/nanbingxyz/5ire/issues/218
  - cause: unsupported-keyword
    when: {schema: {keywords: [properties, required], matches: {type: {$not: object}}}}
    effect: rejects-request
    reason: Accepts `properties` and `required` only with the type "object".
    fix: "Add `type: object` to the subschema, or remove the keyword."
    evidence: reports
    source: https://github.com/anomalyco/opencode/issues/11889
  - cause: enum-value
    when: {schema: {keywords: [enum], value: {$type: array, $contains: {$not: {$type: string}}}}}
    effect: rejects-request
    reason: Rejects an `enum` value that is not a string.
    evidence: reports
    source: https://github.com/router-for-me/CLIProxyAPI/pull/1076
