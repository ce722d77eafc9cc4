format: 1
failures:
  - check: proxy-calls/keeps-long-decimals
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Numbers pass through a double, so 1234567890.123456789012 becomes 1234567890.1234567."
  - check: proxy-calls/keeps-spelling
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Each message is parsed and written anew, so 1.10 becomes 1.1."
  - check: proxy-calls/keeps-unknown-fields
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "It makes a new call from the name, the arguments and _meta, and leaves the rest behind."
  - check: proxy-changes/one-resource
    revisions: [2026-07-28]
    transports: [streamable-http]
    reason: "It acknowledges the client's subscriptions/listen, and opens none to its server."
  - check: proxy-changes/prompts
    revisions: [2026-07-28]
    transports: [streamable-http]
    reason: "It acknowledges the client's subscriptions/listen, and opens none to its server."
  - check: proxy-changes/resources
    revisions: [2026-07-28]
    transports: [streamable-http]
    reason: "It acknowledges the client's subscriptions/listen, and opens none to its server."
  - check: proxy-changes/tools
    revisions: [2026-07-28]
    transports: [streamable-http]
    reason: "It acknowledges the client's subscriptions/listen, and opens none to its server."
  - check: proxy-errors/stays-an-error
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "A JSON-RPC error becomes a result with isError, and loses its code and data."
  - check: proxy-lists/keeps-resource-fields
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "A resource's size is left out."
  - check: proxy-lists/keeps-schema-references
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "It puts each definition in the place of its $ref."
  - check: proxy-lists/keeps-unknown-fields
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Each tool is rebuilt from the fields that FastMCP knows."
  - check: proxy-logs/keep-level-and-data
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "A log's data arrives as a string of JSON, inside {msg, extra}."
  - check: proxy-names/fit-model-apis
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "With two servers it puts the server's name before each tool's, whatever the length."
  - check: proxy-results/keeps-long-decimals
    revisions: [2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Numbers pass through a double, so 1234567890.123456789012 becomes 1234567890.1234567."
  - check: proxy-results/keeps-number-spelling
    revisions: [2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Each message is parsed and written anew, so 1.10 becomes 1.1."
  - check: proxy-results/keeps-resource-links
    revisions: [2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "With two servers it puts the server's name into every link, so https://example.com/c.pdf becomes https://inventory/example.com/c.pdf."
  - check: proxy-results/keeps-unknown-content
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "The SDK refuses the result, and the client gets a tool error in its place."
  - check: proxy-results/keeps-unknown-fields
    revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28]
    transports: [streamable-http]
    reason: "Each result is rebuilt from the fields that FastMCP knows."
