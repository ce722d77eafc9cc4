# JSON-RPC: envelopes, ids, errors, notifications and batches.

- id: messages-are-json-rpc-2
  level: must
  section: messages
  rule: "Every message follows JSON-RPC 2.0: `jsonrpc` is \"2.0\", `method` is a string, and `params` is an object."
  why: Clients validate the envelope before anything else, and drop what fails.
  checks: [jsonrpc/version-member, jsonrpc/server-message-envelope, jsonrpc/no-array-for-one-request]

- id: response-has-one-outcome
  level: must
  section: messages
  rule: A response has a `result`, which is an object, or an `error`, and never both.
  why: Strict clients reject a response that has both, even when one is null.
  checks: [jsonrpc/result-or-error, jsonrpc/result-is-an-object]

- id: error-has-code-and-message
  level: must
  section: messages
  rule: An error is an object with an integer `code` and a string `message`.
  why: Clients branch on the code and show the message.
  checks: [jsonrpc/error-code-is-an-integer, jsonrpc/error-has-a-message]

- id: reserved-error-codes
  level: should
  section: reserved-error-codes
  rule: Codes from -32768 to -32100 are reserved, so a server uses only the five that JSON-RPC defines.
  why: A reserved code may gain another meaning.
  checks: [jsonrpc/no-undefined-reserved-code]

- id: error-message-is-short
  level: should
  section: json-rpc-errors
  rule: An error's message is one concise sentence.
  why: A stack trace in a message exposes the server's internals, and fills a model's context.
  checks: [jsonrpc/error-message-has-no-trace]

- id: response-echoes-id
  level: must
  section: messages
  rule: A response has the same id as its request, in value and in type. An id is any string or integer.
  why: Only the id links a response to its request. If the id is changed, the client waits forever.
  checks:
    - jsonrpc/id-is-echoed
    - jsonrpc/string-id
    - jsonrpc/error-keeps-string-id
    - jsonrpc/numeric-string-id
    - jsonrpc/empty-string-id
    - jsonrpc/non-ascii-id
    - jsonrpc/zero-id
    - jsonrpc/negative-id
    - jsonrpc/large-id
    - jsonrpc/ids-differ-by-type

- id: every-request-is-answered
  level: must
  section: json-rpc
  rule: Every request gets exactly one response, and no other message gets one.
  why: A missing response hangs the caller, and an extra one is an error in most clients.
  checks:
    - jsonrpc/one-response
    - jsonrpc/no-unsolicited-response
    - jsonrpc/answers-large-request
    - jsonrpc/overlapping-requests
    - jsonrpc/id-may-be-reused
    - jsonrpc/params-may-be-omitted
    - jsonrpc/params-may-be-empty
    - prompts/arguments-may-be-omitted
    - capabilities/unoffered-list-is-answered

- id: unknown-method-is-an-error
  level: must
  section: json-rpc-errors
  rule: A request for a method that the server does not have is answered with an error.
  why: Clients probe for optional features, and for the server's era, by this error.
  checks: [jsonrpc/unknown-method]

- id: unknown-method-has-its-code
  level: {2024-11-05: should, 2026-07-28: must}
  should-unless: http
  section: unknown-method
  rule: The error for an unknown method has the code -32601. Only Streamable HTTP in 2026-07-28 makes that code a MUST.
  why: Clients use this code to distinguish a missing feature from a failed request.
  checks: [jsonrpc/unknown-method-code]

- id: notifications-get-no-response
  level: must
  section: messages
  rule: A notification has no id, and is never answered, not even with an error.
  why: Clients cannot match such a response to a request, and several disconnect when they get one.
  checks:
    - jsonrpc/initialized-is-not-answered
    - jsonrpc/unknown-notification-is-ignored
    - jsonrpc/request-method-as-notification
    - jsonrpc/roots-change-is-not-answered
    - jsonrpc/notifications-have-no-id

- id: server-requests-have-fresh-ids
  level: must
  section: messages
  revisions: legacy
  rule: A request has an id that is a string or an integer, and that its sender has not used in the session.
  why: The client's answer could otherwise reach the wrong caller.
  checks: [jsonrpc/server-request-id-type, jsonrpc/server-request-ids-unique]

- id: batches-are-received
  level: must
  section: json-rpc-batch
  revisions: 2025-03-26
  rule: A server accepts batches. Each request in one is answered, and each notification is not.
  why: This one revision lets a client batch at any time.
  checks:
    - batch/requests-are-answered
    - batch/notifications-are-not-answered
    - batch/only-notifications
    - batch/errors-stay-with-their-request

- id: empty-batch-is-invalid
  level: should
  section: json-rpc-batch
  revisions: 2025-03-26
  rule: An empty batch returns one error, and each invalid member of a batch returns its own error.
  why: A client that sends one invalid member otherwise gets no response, or loses the whole batch.
  checks: [batch/empty, batch/invalid-member]

- id: unknown-fields-are-tolerated
  level: must
  section: schema
  rule: Parameters, `_meta` and capabilities are open sets, so members that a server does not know do not make a request invalid.
  why: Hosts add tracing keys, extensions and the fields of newer revisions to every request.
  checks:
    - tolerance/unknown-meta-key
    - tolerance/unknown-parameter
    - tolerance/progress-token
    - tolerance/completion-extras
    - tolerance/unknown-capability
    - tolerance/initialize-extras

- id: meta-is-well-formed
  level: must
  section: meta
  rule: "`_meta` is an object. From 2025-06-18 each key is an optional `label.label/` prefix and a name of letters, digits, `-`, `_` and `.`."
  why: Clients that validate it reject the whole message.
  checks: [meta/is-an-object, meta/key-names]

- id: reserved-meta-prefixes
  level: should
  section: meta
  revisions: 2025-06-18..
  rule: A `_meta` prefix whose second label is `mcp` or `modelcontextprotocol` is reserved for the protocol.
  why: A later revision may give the key another meaning.
  checks: [meta/no-reserved-prefix]
