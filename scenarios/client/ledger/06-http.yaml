# Streamable HTTP and HTTP+SSE: headers, response types, sessions and interrupted streams.

- id: messages-are-posted
  level: must
  section: http-sending
  transports: [streamable-http]
  rule: Each message is a POST whose `Accept` lists both JSON and event streams.
  why: Servers answer anything else with 405 or 406.
  checks: [client-http/messages-go-by-post, client-http/post-accepts-both]

- id: posts-are-labelled
  level: advice
  section: http-sending
  transports: [streamable-http, sse]
  rule: A POST has the content type `application/json`.
  why: Most servers answer any other type with 415.
  checks: [client-http/post-is-json]

- id: streams-are-asked-for
  level: must
  section: http-listening
  revisions: legacy
  transports: [streamable-http]
  rule: A GET lists event streams in its `Accept`.
  why: Servers answer 406 otherwise.
  checks: [client-http/get-accepts-events]

- id: both-responses-are-read
  level: must
  section: http-sending
  transports: [streamable-http]
  rule: A client reads a response that is JSON, and one that is an event stream.
  why: The server chooses the response type for each request.
  checks: [client-http/reads-an-event-stream, client-http/reads-json-with-a-charset]

- id: events-follow-their-standard
  level: must
  section: transports
  transports: [streamable-http, sse]
  rule: "An event stream is parsed as its standard specifies: with any line ending, multi-line data, and comments."
  why: Servers and proxies use all of these, and comments keep idle streams alive.
  checks: [client-events/crlf, client-events/several-data-lines, client-events/comments]

- id: priming-events-are-no-messages
  level: must
  section: http-sending
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: A stream may begin with an event that has an id and empty data.
  why: Servers that support resumption begin each stream with such an event.
  checks: [client-events/empty-data]

- id: server-options-are-optional
  level: must
  section: http-sessions
  revisions: legacy
  transports: [streamable-http]
  rule: A server need not issue a session id, and may answer a GET with 405.
  why: Servers that keep no state do both.
  checks: [client-http/does-without-a-stream, client-session/is-optional]

- id: session-id-is-returned
  level: must
  section: http-sessions
  revisions: legacy
  transports: [streamable-http]
  rule: A client sends the session id that it was given with every later request.
  why: The server answers 400 without it.
  checks: [client-session/id-is-sent]

- id: expired-session-is-renewed
  level: must
  section: http-sessions
  revisions: legacy
  transports: [streamable-http]
  rule: After 404 a client begins a new session, by an `initialize` with no session id.
  why: Every restart of the server would disconnect the client permanently.
  checks: [client-session/is-renewed]

- id: session-ids-come-from-the-server
  level: advice
  section: http-sessions
  transports: [streamable-http]
  rule: A client sends no session id that it was not given.
  why: A server with sessions answers 404.
  checks: [client-session/invents-no-id]

- id: unused-session-is-deleted
  level: should
  section: http-sessions
  revisions: legacy
  transports: [streamable-http]
  rule: A client that no longer needs its session sends DELETE.
  why: The server holds the session until it times out.
  checks: [client-session/is-deleted]

- id: version-header-is-sent
  level: must
  section: http-version
  revisions: 2025-06-18..2025-11-25
  transports: [streamable-http]
  rule: Every request after the handshake has `MCP-Protocol-Version`.
  why: The server assumes an older revision without it.
  checks: [client-http/version-header]

- id: version-header-is-the-negotiated
  level: should
  section: http-version
  revisions: 2025-06-18..2025-11-25
  transports: [streamable-http]
  rule: "`MCP-Protocol-Version` is the negotiated version."
  why: The server answers 400 to one that it does not support.
  checks: [client-http/version-header-is-negotiated]

- id: broken-streams-are-resumed
  level: should
  section: http-resuming
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: When the server closes a stream before the response, a client resumes it with a GET that has the last event's id.
  why: Servers close streams on purpose during long calls, and the result would be lost.
  checks: [client-resumption/reconnects, client-resumption/last-event-id, client-resumption/delivers-the-response]

- id: retry-is-respected
  level: must
  section: http-sending
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: A client waits for the stream's `retry` delay before it reconnects.
  why: A server cannot shed load if clients reconnect immediately.
  checks: [client-resumption/respects-retry]

- id: body-is-mirrored
  level: must
  section: http-validation
  revisions: modern
  transports: [streamable-http]
  rule: Each request repeats its version, its method and its name or URI in headers.
  why: The server must reject a request whose headers and body differ.
  checks: [client-headers/protocol-version, client-headers/method, client-headers/name]

- id: header-values-are-encoded
  level: must
  section: http-encoding
  revisions: modern
  transports: [streamable-http]
  rule: A value that is not valid in a header, or that looks already encoded, is sent in Base64.
  why: It arrives changed, or splits the header.
  checks: [client-headers/name-is-encoded, client-headers/parameters-are-encoded]

- id: parameters-are-mirrored
  level: must
  section: http-parameters
  revisions: modern
  transports: [streamable-http]
  rule: Each argument with `x-mcp-header` is repeated in its header, unless it is `null` or missing.
  why: The server must reject the call otherwise.
  checks: [client-headers/parameters-are-mirrored, client-headers/empty-parameters-are-omitted]

- id: invalid-annotations-drop-their-tool
  level: must
  section: http-parameters
  revisions: modern
  transports: [streamable-http]
  rule: A client drops each tool with an invalid `x-mcp-header`, and no other tool.
  why: Such a tool cannot be called correctly, but the other tools remain usable.
  checks: [client-headers/invalid-tools-are-left-out, client-headers/valid-tools-stay]

- id: header-mismatch-is-mended
  level: should
  section: http-parameters
  revisions: modern
  transports: [streamable-http]
  rule: When a call is refused for its `Mcp-Param-*` headers, a client lists the tools again and retries.
  why: A tool whose schema has changed stays unusable.
  checks: [client-headers/mismatch-is-mended]

- id: stateless-http-is-only-posts
  level: advice
  section: http-earlier
  revisions: modern
  transports: [streamable-http]
  rule: A stateless client opens no stream by GET, and deletes no session.
  why: The server answers 405.
  checks: [client-http/stateless-sends-only-posts]

- id: endpoint-is-used
  level: must
  section: sse
  transports: [sse]
  rule: A client posts its messages to the URL in the `endpoint` event.
  why: Only that URL associates a message with its session.
  checks: [client-sse/posts-to-the-endpoint]
