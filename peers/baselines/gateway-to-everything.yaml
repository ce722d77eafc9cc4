format: 1
failures:
  - check: completion/missing-argument-code
    subject: "args-prompt"
    revisions: [2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [stdio, streamable-http]
    reason: "Relayed from the server as it came. The validation error goes out as -32603, where the completion page asks for -32602."
  - check: resources/unknown-uri-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http]
    reason: "Relayed from the server as it came. The SDK sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
  - check: tools/unknown-name-is-a-protocol-error
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [stdio, streamable-http]
    reason: "Relayed from the server as it came. The SDK answers with an isError result. The tools page and the schema ask for a JSON-RPC error."
  - check: lists/same-on-each-connection
    subject: "tools/list"
    revisions: [2026-07-28]
    transports: [stdio]
    reason: "The server chooses its tools by the capabilities in the handshake. A caller has one session, so a later request that declares fewer gets the same tools."
