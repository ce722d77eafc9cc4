format: 1
failures:
  - check: batch/empty
    revisions: [2025-03-26]
    transports: [streamable-http]
    reason: "An empty array gets 202. JSON-RPC gives it one error."
  - check: batch/requests-are-answered
    revisions: [2025-03-26]
    transports: [stdio, sse]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and has no batches."
  - check: cancellation/nothing-follows
    subject: "trigger-long-running-operation"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, sse]
    reason: "The tool does not watch its abort signal, and goes on reporting progress."
  - check: completion/missing-argument-code
    subject: "args-prompt"
    revisions: [2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The validation error goes out as -32603, where the completion page asks for -32602."
  - check: content/type-is-known
    subject: "get-resource-links"
    revisions: [2024-11-05, 2025-03-26]
    transports: [stdio, streamable-http, sse]
    reason: "It sends resource_link blocks, which came with 2025-06-18, in earlier revisions."
  - check: elicitation/form-is-flat
    revisions: [2025-06-18]
    transports: [stdio, streamable-http, sse]
    reason: "The form has multiple-choice fields, which came with 2025-11-25."
  - check: http/ended-session-gets-404
    revisions: [2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http]
    reason: "A session that has ended gets 400."
  - check: http/foreign-origin-is-refused
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http, sse]
    reason: "Nothing looks at the Origin header."
  - check: jsonrpc/invalid-json-is-answered
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio]
    reason: "On stdio the SDK drops a line that is not JSON. JSON-RPC gives it the error -32700."
  - check: jsonrpc/invalid-params-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The validation error goes out as -32603. JSON-RPC gives invalid parameters -32602."
  - check: jsonrpc/invalid-request-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http]
    reason: "Valid JSON that is not a request gets the parse error -32700."
  - check: logging/invalid-level-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The validation error goes out as -32603."
  - check: pagination/cursor-on-unpaged-list
    subject: "prompts/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK ignores the cursor."
  - check: pagination/cursor-on-unpaged-list
    subject: "resources/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK ignores the cursor."
  - check: pagination/cursor-on-unpaged-list
    subject: "resources/templates/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK ignores the cursor."
  - check: pagination/cursor-on-unpaged-list
    subject: "tools/list"
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK ignores the cursor."
  - check: resources/unknown-uri-code
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
  - check: tasks/plain-tool-refuses-a-task
    subject: "echo"
    revisions: [2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The code is -32602, where the tasks page asks for -32601."
  - check: tools/unknown-name-is-a-protocol-error
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK answers with an isError result. The tools page and the schema ask for a JSON-RPC error."
