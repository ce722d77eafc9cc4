format: 1
failures:
  - check: client-framing/receives-batches
    revisions: [2025-03-26]
    transports: [stdio, streamable-http]
    reason: "The SDK agrees to 2025-03-26, which requires that batches are received, and answers no request in one."
  - check: client-headers/mismatch-is-mended
    revisions: [2026-07-28]
    transports: [streamable-http]
    reason: "The error -32020 goes to the caller. The SDK does not list the tools again and retry."
  - check: client-stdio/restarts-the-server
    revisions: [2026-07-28]
    transports: [stdio]
    reason: "When the server exits the connection stays closed. The SDK leaves the restart to the application."
  - check: client-tools/validates-structured-output
    revisions: [2025-06-18, 2025-11-25, 2026-07-28]
    transports: [stdio, streamable-http]
    reason: "The SDK hands over structured content without holding it to the output schema."
