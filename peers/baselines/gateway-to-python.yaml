format: 1
failures:
  - check: tools/unknown-name-is-a-protocol-error
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Relayed from the server as it came. The SDK answers with an isError result. The tools page and the schema ask for a JSON-RPC error."
