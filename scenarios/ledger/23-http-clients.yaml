# The forms of HTTP that real clients send. Where MCP is silent, the level is that of HTTP's own specification.

- id: chunked-bodies-are-read
  level: must
  section: http-chunked
  transports: &http [streamable-http, sse]
  rule: An HTTP/1.1 recipient decodes a chunked body, unless it refuses that with 411. The boundaries of its chunks have no meaning.
  why: The .NET client and many proxies send no Content-Length, and a network may split a body at any byte.
  checks: [http/chunked-body-is-read, http/chunks-are-joined-before-decoding]

- id: header-names-ignore-case
  level: must
  section: http-fields
  transports: *http
  rule: Header names are case-insensitive.
  why: Go, .NET and Java clients capitalize them, and Node.js and Rust clients do not.
  checks: [http/header-names-ignore-case]

- id: content-encoding-is-true
  level: must
  section: http-content-coding
  transports: [streamable-http]
  revisions: 2025-03-26..
  rule: "`Content-Encoding` lists exactly the codings that were applied to the body."
  why: Node.js, Python, Go and browser clients accept gzip by default, and cannot read the response.
  checks: [http/compressed-response-decodes]

- id: valid-http-requests-are-served
  level: advice
  section: transports
  transports: *http
  rule: A server serves each valid form of a request, although HTTP lets it refuse some of them.
  why: The .NET client sends no Content-Length. Java clients send `charset=UTF-8`, and offer `h2c`. A document or an image in an argument exceeds 100 KB.
  checks:
    - http/length-is-not-required
    - http/accepts-accept-forms
    - http/accepts-charset-forms
    - http/upgrade-offer-is-ignored
    - http/large-body-is-accepted

- id: incomplete-accept-is-a-client-error
  level: advice
  section: http-sending
  transports: [streamable-http]
  revisions: 2025-03-26..
  rule: A request whose `Accept` lacks one of the two required types is the client's error, and returns no 5xx.
  why: Some hosts send `*/*` or only `application/json`. A 5xx hides that cause, and is retried.
  checks: [http/incomplete-accept-is-not-5xx]

- id: connections-are-reusable
  level: advice
  section: transports
  transports: [streamable-http]
  revisions: 2025-03-26..
  rule: A TCP connection that the server keeps open can carry the next request.
  why: Clients pool their connections, so a valid request fails because of the one before it.
  checks: [http/connection-is-reusable]

- id: endpoint-does-not-redirect
  level: advice
  section: transports
  transports: [streamable-http]
  revisions: 2025-03-26..
  rule: The MCP endpoint answers at its own URL, and not with a redirect such as that from `/mcp` to `/mcp/`.
  why: Some clients follow no redirect of a POST, and others drop the Authorization header when they do.
  checks: [http/endpoint-does-not-redirect]

- id: compressed-streams-are-flushed
  level: advice
  section: transports
  transports: *http
  rule: Compression does not delay the events of a stream.
  why: Most clients accept gzip. They then see progress only after the call, and on HTTP+SSE they never connect.
  checks: [http/compression-keeps-streaming, sse/compression-keeps-streaming]

- id: allowed-origins-can-use-mcp
  level: advice
  section: transports
  transports: *http
  rule: A server that allows an origin with CORS also allows the methods and headers of MCP, and exposes the session id.
  why: A client in a browser fails with "Failed to fetch", often only after `initialize`.
  checks:
    - http/cors-preflight-succeeds
    - http/cors-allows-mcp-headers
    - http/cors-allows-authorization
    - http/cors-allows-routing-headers
    - http/cors-allows-session-requests
    - http/cors-response-is-readable
    - http/cors-exposes-session-id
