# Framing and encoding.

- id: stdout-holds-only-messages
  level: must
  section: stdio
  transports: [stdio]
  rule: A server writes nothing to stdout but MCP messages.
  why: Hosts parse every line of stdout, and many drop the connection at the first one that is not a message.
  checks: [stdio/only-messages-on-stdout]

- id: stdio-delimits-by-newline
  level: must
  section: stdio
  transports: [stdio]
  rule: Messages are delimited by newlines, and contain no embedded newline.
  why: Hosts split the stream at each newline, and a read may end anywhere.
  checks:
    - stdio/one-line-for-each-message
    - stdio/messages-end-with-newline
    - stdio/reads-a-split-message
    - stdio/reads-joined-messages
    - stdio/only-newline-ends-a-message
    - stdio/long-line-is-one-message

- id: messages-are-utf-8
  level: {2024-11-05: should, 2025-03-26: must}
  section: transports
  rule: Messages are encoded as UTF-8.
  why: Text in a local code page is lost or fails to parse on the other side.
  checks: [encoding/output-is-utf-8]

- id: input-is-decoded-as-utf-8
  level: should
  section: transports
  rule: Text that a tool echoes keeps its non-ASCII characters. It is a SHOULD, since the response is valid UTF-8 either way, and the tool may have changed the text itself.
  why: A server that decodes its input in a local code page corrupts every non-ASCII argument.
  checks: [encoding/text-survives-a-round-trip]

- id: accepts-any-json-spelling
  level: must
  section: json-rpc
  rule: A message is JSON, so its whitespace, escapes and member order carry no meaning.
  why: Each client's serializer writes the same message differently.
  checks: [encoding/accepts-escapes, encoding/accepts-spacing-and-order, stdio/accepts-crlf]

- id: survives-bad-input
  level: should
  section: transports
  rule: A server keeps serving after input that is not a valid MCP message. It is a SHOULD, since a client must not send such input.
  why: One bad line from a host, a proxy or a terminal otherwise ends the user's whole session.
  checks:
    - jsonrpc/survives-invalid-json
    - jsonrpc/survives-truncated-message
    - stdio/survives-blank-line
    - encoding/survives-invalid-utf-8
    - jsonrpc/survives-non-object
    - jsonrpc/survives-invalid-request
    - jsonrpc/survives-missing-method
    - jsonrpc/survives-unstructured-params
    - jsonrpc/survives-batch
    - jsonrpc/survives-stray-response

- id: stray-responses-are-dropped
  level: should
  section: json-rpc
  rule: A response that matches no request is not answered. It is a SHOULD, since a client must not send one.
  why: Two peers that both answer responses exchange errors in an infinite loop.
  checks: [jsonrpc/response-is-not-answered]

- id: bad-input-gets-its-error
  level: should
  section: json-rpc-errors
  rule: Text that is not JSON returns the error -32700, and JSON that is not a request returns -32600.
  why: A client that gets no error waits until it times out. It is a SHOULD here, since MCP also forbids a client to send either.
  checks:
    - jsonrpc/invalid-json-is-answered
    - jsonrpc/parse-error-code
    - jsonrpc/invalid-request-is-answered
    - jsonrpc/invalid-request-code
    - jsonrpc/refuses-other-versions
    - jsonrpc/refuses-null-id

- id: unreadable-id-is-null
  level: should
  section: json-rpc
  rule: When a request's id cannot be read, the error has a null id, or none. JSON-RPC says MUST, but only a message that MCP forbids a client to send causes this error.
  why: An invented id can be mistaken for the response to a real request.
  checks: [jsonrpc/parse-error-has-no-id]
