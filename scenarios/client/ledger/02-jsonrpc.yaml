# The JSON-RPC envelope, request ids, and responses to the server's requests.

- id: envelope-is-json-rpc
  level: must
  section: messages
  rule: Every message is JSON-RPC 2.0, with its parameters, if any, in an object.
  why: Servers that validate the envelope drop the message.
  checks: [client-jsonrpc/version-field, client-jsonrpc/params-are-an-object]

- id: request-ids-are-usable
  level: must
  section: messages
  rule: A request's id is a string or an integer. It is unique within its session, or in the stateless era among the requests in flight.
  why: Responses and cancellations cannot be matched to their requests otherwise.
  checks: [client-jsonrpc/request-id-type, client-jsonrpc/request-id-is-fresh]

- id: notifications-have-no-id
  level: must
  section: messages
  rule: A notification has no id.
  why: The server treats it as a request, and responds with an error.
  checks: [client-jsonrpc/notification-has-no-id]

- id: payloads-fit-the-schema
  level: must
  section: schema
  rule: What a client sends has the members and types that the schema defines.
  why: Typed servers fail to decode it.
  checks: [client-jsonrpc/params-shape]

- id: meta-keys-are-well-formed
  level: must
  section: meta
  revisions: 2025-06-18..
  rule: A key of `_meta` is an optional prefix and a name, each of a stated form.
  why: Strict servers reject the request.
  checks: [client-jsonrpc/meta-keys]

- id: responses-are-well-formed
  level: must
  section: messages
  revisions: legacy
  rule: A response has a result or an error, and an error has an integer code and a message.
  why: The server cannot tell whether its request succeeded.
  checks: [client-jsonrpc/result-or-error, client-jsonrpc/error-shape]

- id: responses-match-requests
  level: must
  section: messages
  revisions: legacy
  rule: Each request gets one response with the same id, and a notification gets none.
  why: The server waits forever, or receives a response that matches no request.
  checks:
    - client-jsonrpc/responses-answer-requests
    - client-jsonrpc/string-id-is-echoed
    - client-jsonrpc/zero-id-is-answered

- id: stateless-clients-do-not-respond
  level: must
  section: stdio
  revisions: modern
  rule: A client sends only requests and notifications.
  why: A stateless server has no request that a response could answer.
  checks: [client-jsonrpc/sends-no-responses]

- id: pings-are-answered
  level: must
  section: ping
  revisions: legacy
  rule: A client answers a ping promptly, with an empty result.
  why: The server considers the connection dead, and closes it.
  checks: [client-ping/is-answered, client-ping/result-is-empty]

- id: unknown-methods-are-refused
  level: must
  section: json-rpc
  revisions: legacy
  rule: A client returns an error for a request that it cannot handle.
  why: The server hangs, or assumes that the request succeeded.
  checks: [client-jsonrpc/unknown-method-is-refused]

- id: unknown-methods-have-their-code
  level: should
  section: json-rpc-errors
  revisions: legacy
  rule: The code for a method that does not exist is -32601.
  why: Servers use this code to distinguish a missing feature from a failure.
  checks: [client-jsonrpc/unknown-method-code]

- id: errors-are-responses
  level: must
  section: messages
  rule: A response may be an error, with any integer code and any data.
  why: One failed call would close the whole connection.
  checks: [client-jsonrpc/error-is-an-outcome]

- id: results-are-open
  level: must
  section: schema
  rule: A result may have unknown members, and a server may declare unknown capabilities.
  why: The client breaks when a server adds a field.
  checks: [client-tolerance/unknown-result-fields, client-tolerance/unknown-capabilities]

- id: surprises-are-ignored
  level: advice
  section: messages
  rule: A client ignores unknown notifications, responses and members of a tool.
  why: Newer servers and extensions send all three.
  checks:
    - client-tolerance/unknown-notification
    - client-tolerance/stray-response
    - client-tolerance/unknown-tool-fields
