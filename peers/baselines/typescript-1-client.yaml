format: 1
failures:
  - check: client-framing/receives-batches
    revisions: [2025-03-26]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and answers no request in one."
  - check: client-session/is-renewed
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http]
    reason: "After 404 the SDK fails each call, and leaves a new session to the application."
  - check: client-tools/validates-structured-output
    revisions: [2025-06-18, 2025-11-25]
    transports: [stdio, streamable-http, sse]
    reason: "Each page of tools/list clears the output schemas of the pages before it, so only the last page's tools are validated."
