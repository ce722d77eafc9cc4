format: 1
failures:
  - check: batch/requests-are-answered
    revisions: [2025-03-26]
    transports: [stdio, streamable-http]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and has no batches."
  - check: host/invalid-result
    subject: "add"
    revisions: [2025-11-25]
    transports: [stdio, streamable-http]
    reason: "The tool returns a bare number as its text, and Gemini CLI replaces such a result with an error."
  - check: http/event-ids-are-unique
    revisions: [2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http]
    reason: "The streams of initialize and of the first GET both open with the event id 0."
  - check: jsonrpc/invalid-json-is-answered
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [stdio]
    reason: "On stdio the SDK drops a line that is not JSON. JSON-RPC gives it the error -32700."
  - check: stateless/results-name-the-server
    subject: "add"
    revisions: [2026-07-28]
    transports: [stdio, streamable-http]
    reason: "Only the result of server/discover names the server."
  - check: stateless/results-name-the-server
    subject: "tools/list"
    revisions: [2026-07-28]
    transports: [stdio, streamable-http]
    reason: "Only the result of server/discover names the server."
