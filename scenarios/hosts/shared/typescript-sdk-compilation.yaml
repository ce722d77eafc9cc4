# The client of the TypeScript SDK 1.x compiles each outputSchema with Ajv as it lists the tools.

- cause: pattern-syntax
  when: {uncompilable-output-schema: {validator: ajv, error: pattern}}
  effect: drops-list
  reason: Drops every tool if a regular expression in one outputSchema is invalid in JavaScript's Unicode mode.
  evidence: run
- cause: output-schema
  when: {uncompilable-output-schema: {validator: ajv, error: keyword}}
  effect: drops-list
  reason: Drops every tool if a keyword in one outputSchema has a value that draft-07 does not allow.
  evidence: run
- cause: output-schema
  when: {uncompilable-output-schema: {validator: ajv, error: reference}}
  effect: drops-list
  reason: Drops every tool if a `$ref` in one outputSchema does not resolve.
  evidence: run
