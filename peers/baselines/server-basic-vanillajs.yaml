format: 1
failures:
  - check: batch/requests-are-answered
    revisions: [2025-03-26]
    transports: [stdio]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and has no batches."
  - check: jsonrpc/invalid-json-is-answered
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "On stdio the SDK drops a line that is not JSON. JSON-RPC gives it the error -32700."
  - check: jsonrpc/invalid-params-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "A read with no URI returns -32603. JSON-RPC gives invalid parameters -32602."
  - check: pagination/cursor-on-unpaged-list
    subject: "resources/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "The SDK ignores the cursor."
  - check: pagination/cursor-on-unpaged-list
    subject: "resources/templates/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "The SDK ignores the cursor."
  - check: pagination/cursor-on-unpaged-list
    subject: "tools/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "The SDK ignores the cursor."
  - check: resources/unknown-uri-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "The SDK sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
