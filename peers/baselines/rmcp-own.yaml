format: 1
failures:
  - check: http/event-ids-are-unique
    transports: [streamable-http]
    reason: "The repeated id is that of the priming events, which `with_sse_retry(None)` turns off."
  - check: host/invalid-result
    subject: "add"
    reason: "The tool returns a bare number as its text, and Gemini CLI replaces such a result with an error."
