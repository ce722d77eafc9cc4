format: 1
failures:
  - check: prompts/unknown-name
    revisions: [2025-11-25]
    transports: [stdio]
    reason: The server returns an empty prompt
