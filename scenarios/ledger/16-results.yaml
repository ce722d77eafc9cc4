# What tools do and return. Only a heuristic can check these, so each is advice.

- id: read-only-hint-is-true
  level: advice
  section: schema
  revisions: 2025-03-26..
  rule: A tool with `readOnlyHint` does not modify its environment. The annotation is a hint, so no rule enforces it.
  why: Hosts run such a tool without asking, so a model can overwrite a user's file unnoticed.
  checks: [tools/read-only-writes-no-file]

- id: failures-set-is-error
  level: advice
  section: tool-errors
  rule: A tool reports a failure, such as an error of the API behind it, with `isError`.
  why: Hosts, scripts and metrics count any other result as a success.
  checks: [tools/failure-sets-is-error]

- id: json-text-is-parsable
  level: advice
  section: tools
  rule: Text that is serialized JSON has no `NaN` or `Infinity`, which JSON does not allow.
  why: "`JSON.parse` and most other parsers reject the whole text."
  checks: [content/json-numbers-are-finite]

- id: results-hold-no-credentials
  level: advice
  section: tool-security
  rule: A server sanitizes its outputs, so that no result contains a credential.
  why: A result goes to the model's provider and into transcripts, and a prompt injection can send it further.
  checks: [content/no-credentials]
