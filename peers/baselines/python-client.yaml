format: 1
failures:
  - check: client-framing/large-message
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [sse]
    reason: "By default the SDK takes 1 MiB in an event, and a larger one ends the connection."
  - check: client-framing/receives-batches
    revisions: [2025-03-26]
    transports: [stdio, streamable-http, sse]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and answers no request in one."
  - check: client-results/missing-type-is-complete
    revisions: [2026-07-28]
    transports: [stdio, streamable-http]
    reason: "The SDK refuses a result without resultType from a server of 2026-07-28. That is allowed, and shuts out servers that forget it."
  - check: client-results/unknown-type-is-invalid
    revisions: [2026-07-28]
    transports: [stdio, streamable-http]
    reason: "A result of an undeclared type is handed over as complete if it has content."
  - check: client-session/is-renewed
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]
    transports: [streamable-http]
    reason: "After 404 the SDK fails each call, and leaves a new session to the application."
  - check: client-stdio/restarts-the-server
    revisions: [2026-07-28]
    transports: [stdio]
    reason: "When the server exits the connection stays closed. The SDK leaves the restart to the application."
