# Heuristics over what tools do and return.

- id: tools/read-only-writes-no-file
  title: A tool that is marked read-only writes no file
  fix: Set `readOnlyHint` to false, or return the data in the result.
  caught-by: [read-only-tool-writes-a-file]
  rule: read-only-writes-no-file
  otherwise: no call of a read-only tool was monitored, which requires a local command or a required output path

- id: tools/failure-sets-is-error
  title: A result that reports a failure has isError
  fix: "Return the result with `isError: true`. In most SDKs, throwing an exception does that."
  caught-by: [failure-is-a-success-flag, failure-is-an-http-body, failure-is-plain-text]
  rule: failure-sets-is-error
  otherwise: no tool returned a successful result

- id: content/json-numbers-are-finite
  title: JSON text has no NaN or Infinity
  fix: Replace such a number with null or a string before serializing. In Python, `allow_nan=False` finds each one.
  caught-by: [json-text-has-nan]
  rule: json-numbers-are-finite
  otherwise: no result had JSON text

- id: content/no-credentials
  title: No result contains a credential
  fix: Remove or mask tokens and keys before returning configuration, headers or upstream errors.
  caught-by: [result-has-the-given-token@streamable-http, result-has-an-api-token]
  rule: result-holds-no-credential
  otherwise: no tool, resource or prompt returned a response
