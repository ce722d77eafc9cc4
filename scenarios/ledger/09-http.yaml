# Streamable HTTP in both eras, and HTTP+SSE.

- id: origin-is-validated
  level: must
  should-unless: unauthenticated-loopback
  section: http-security
  transports: [streamable-http, sse]
  rule: A server validates the `Origin` of every connection. The specification does not define an invalid origin, so serving a foreign one is a MUST failure only on a loopback URL with no credential.
  why: Otherwise any web page that the user opens can call the server, through DNS rebinding.
  checks:
    - http/foreign-origin-is-refused
    - http/lookalike-origin-is-refused
    - http/foreign-origin-opens-no-session
    - http/foreign-origin-gets-no-stream
    - http/foreign-origin-ends-no-session

- id: invalid-origin-gets-403
  level: must
  section: http-security
  transports: [streamable-http]
  rule: From 2025-11-25, a server that refuses an `Origin` answers with 403.
  why: Clients treat 400, 404 and 405 as a sign of an older revision or transport, and fall back to it.
  checks: [http/foreign-origin-status]

- id: request-gets-json-or-a-stream
  level: must
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A request is answered with one JSON object as `application/json`, or with a `text/event-stream` of messages.
  why: Clients choose their parser by the type, and fail on any other.
  checks:
    - http/response-content-type
    - http/error-content-type
    - http/body-is-json-rpc
    - http/events-are-terminated
    - http/accepts-charset
    - http/accepts-any-accept-order

- id: responses-use-http-defaults
  level: should
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A result has the status 200, and a message in a stream has the default event type. The specification specifies neither.
  why: Clients may not read the body of a 202, and skip events of another type.
  checks: [http/result-status, http/messages-are-message-events]

- id: notification-gets-202
  level: must
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A notification or response that is accepted gets 202 and no body. One that is not gets an error status.
  why: Strict clients abort the handshake on any other status.
  checks:
    - http/notification-status
    - http/notification-has-no-body
    - http/notification-batch-status
    - http/initialized-is-accepted
    - http/response-status

- id: invalid-body-is-refused
  level: should
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A body that is not JSON returns an error. The specification requires an error status only for a notification or a response that is not accepted.
  why: A client takes a success status to mean that its message was delivered.
  checks: [http/invalid-json-status]

- id: client-errors-are-not-server-errors
  level: advice
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A malformed message returns a 4xx status, and not a 5xx.
  why: Clients and load balancers retry a 5xx, and alert on it.
  checks: [http/bad-input-is-not-5xx]

- id: stream-ends-after-the-response
  level: should
  section: http-sending
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: The event stream of a request ends once its response is sent.
  why: Each stream left open holds one of the client's few connections.
  checks: [http/stream-ends-after-response]

- id: get-opens-a-stream-or-405
  level: must
  section: http-listening
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A GET returns an event stream, or 405. No response is sent on that stream unless it resumes another.
  why: On any other response, clients fail at startup or reconnect forever.
  checks: [http/get-is-stream-or-405, http/no-response-on-get]

- id: get-stream-is-for-unrelated-messages
  level: should
  section: http-listening
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: Messages on the GET stream are unrelated to any running request.
  why: A client need not open that stream, and then receives no message about its call.
  checks: [http/progress-keeps-to-its-request]

- id: each-message-goes-on-one-stream
  level: must
  section: http-streams
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A server sends each message on only one of a client's streams.
  why: A request that arrives twice is shown to the user twice.
  checks: [http/no-broadcast]

- id: event-ids-are-unique
  level: must
  section: http-resuming
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: Event ids are unique across the streams of a session, and a replay contains only the messages of the stream that it resumes.
  why: A client that reconnects otherwise gets another request's messages.
  checks: [http/event-ids-are-unique, http/replay-keeps-to-its-stream]

- id: resumable-streams-are-primed
  level: should
  section: http-sending
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: A stream opens with an event that has an id and no data. This is asked only of a server that numbers its events.
  why: A client cannot resume a stream that broke before its first id.
  checks: [http/stream-is-primed]

- id: early-close-says-when-to-retry
  level: should
  section: http-sending
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: A server that closes a stream before its response sends `retry` first.
  why: Clients otherwise reconnect immediately and repeatedly.
  checks: [http/early-close-has-retry]

- id: session-ids-are-visible-ascii
  level: must
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A session id has only visible ASCII characters, from 0x21 to 0x7E.
  why: Any other character is changed or refused when the client sends the id back.
  checks: [http/session-id-characters]

- id: session-ids-are-unguessable
  level: should
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A session id is globally unique, and cryptographically secure.
  why: Whoever guesses it takes over the session.
  checks: [http/session-id-is-random]

- id: ended-session-gets-404
  level: must
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A request in a session that has ended returns 404.
  why: Clients start a new session on 404, and on nothing else.
  checks: [http/ended-session-gets-404]

- id: delete-ends-the-session-or-405
  level: advice
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A DELETE ends the session, or returns 405. The specification says only that a server MAY answer with 405.
  why: Clients report any other status as an error when they disconnect.
  checks: [http/delete-ends-or-405]

- id: sessions-are-enforced
  level: should
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A server that requires a session returns 400 for a request without one, and 404 for a request with an unknown session id.
  why: After a restart every id is unknown, and clients recover only on 404.
  checks: [http/unknown-session-gets-404, http/missing-session-gets-400]

- id: issued-sessions-are-required
  level: advice
  section: http-sessions
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A server that issues session ids requires them. A server that does not require them still conforms.
  why: A request that has lost its id is otherwise served with no session, or with someone else's.
  checks: [http/session-is-required]

- id: bad-version-header-gets-400
  level: must
  section: http-version
  revisions: 2025-06-18..2025-11-25
  transports: [streamable-http]
  rule: A request whose MCP-Protocol-Version is invalid or unsupported returns 400.
  why: Otherwise the two sides go on in different revisions.
  checks: [http/unsupported-version-header, http/unsupported-version-gets-no-stream]

- id: version-header-may-be-missing
  level: should
  section: http-version
  revisions: 2025-06-18..2025-11-25
  transports: [streamable-http]
  rule: Without the version header, a server uses the negotiated version, or else assumes 2025-03-26.
  why: Older clients never send the header.
  checks: [http/missing-version-header]

- id: stateless-errors-have-their-status
  level: must
  section: http-version
  revisions: modern
  transports: [streamable-http]
  rule: An unknown method returns 404. An unsupported version, a missing `_meta` field and a missing capability return 400.
  why: Clients and proxies distinguish the eras by the status together with the body.
  checks:
    - http/unknown-method-status
    - http/stateless-initialize-status
    - http/unsupported-version-status
    - http/missing-field-status
    - http/missing-capability-status

- id: headers-must-match-the-body
  level: must
  section: http-validation
  revisions: modern
  transports: [streamable-http]
  rule: A request whose MCP-Protocol-Version, Mcp-Method or Mcp-Name is missing, or differs from its body, returns 400 and the error -32020.
  why: Proxies route and authorize by the headers. A server that acts on a different body can be made to bypass them.
  checks:
    - http/method-header-mismatch
    - http/header-mismatch-status
    - http/header-mismatch-code
    - http/method-header-missing
    - http/method-header-is-case-sensitive
    - http/version-header-mismatch
    - http/version-header-missing
    - http/name-header-mismatch
    - http/name-header-missing

- id: refusals-echo-the-id
  level: must
  section: messages
  revisions: modern
  transports: [streamable-http]
  rule: An error has the id of its request whenever that could be read, whatever its HTTP status.
  why: Clients match the error to the request by it.
  checks: [http/refusal-echoes-id]

- id: encoded-headers-are-decoded
  level: must
  section: http-encoding
  revisions: modern
  transports: [streamable-http]
  rule: A header value in the form `=?base64?...?=` is decoded before it is compared, and one that cannot be is refused.
  why: Names and URIs that are not plain ASCII can be sent in no other way.
  checks: [http/encoded-name-is-decoded, http/bad-encoding-is-refused, http/encoded-parameter-is-decoded]

- id: parameter-headers-are-validated
  level: must
  section: http-parameters
  revisions: modern
  transports: [streamable-http]
  rule: An `Mcp-Param-*` header is present exactly when its argument is, and has the same value.
  why: Proxies route by the header, so a server that does not check it can receive misrouted calls.
  checks:
    - http/parameter-header-mismatch
    - http/parameter-header-missing
    - http/proper-headers-are-accepted

- id: unknown-parameter-headers-are-ignored
  level: should
  section: http-parameters
  revisions: modern
  transports: [streamable-http]
  rule: A server ignores an `Mcp-Param-*` header that it does not recognize. The specification makes this a MUST only for intermediaries.
  why: A client with a cached tool list may send a header that the tool no longer declares.
  checks: [http/unknown-parameter-header]

- id: request-streams-keep-to-their-request
  level: must
  section: http-receiving
  revisions: modern
  transports: [streamable-http]
  rule: The notifications on a request's stream are about that request.
  why: Changes go only to those who subscribed to them.
  checks: [http/stream-keeps-to-its-request]

- id: streams-are-not-buffered
  level: should
  section: http-receiving
  revisions: modern
  transports: [streamable-http]
  rule: "An event stream is sent with `X-Accel-Buffering: no`."
  why: Proxies such as nginx otherwise buffer its events.
  checks: [http/stream-disables-buffering]

- id: earlier-http-is-turned-away
  level: should
  section: http-earlier
  revisions: modern
  transports: [streamable-http]
  rule: A stateless server creates no session, and ignores Mcp-Session-Id and Last-Event-ID. If it supports no other revision, GET and DELETE return 405.
  why: Clients of both eras use these responses to detect the kind of server.
  checks: [http/no-session-is-minted, http/old-headers-are-ignored, http/get-and-delete-get-405]

- id: sse-has-an-endpoint-event
  level: must
  section: sse
  revisions: legacy
  transports: [sse]
  rule: The stream opens with an `endpoint` event. The client posts to that endpoint, and each message from the server is a `message` event that contains JSON.
  why: Clients wait for the first, and listen only for the second.
  checks:
    - sse/endpoint-event-comes-first
    - sse/responses-come-on-the-stream
    - sse/messages-are-message-events
    - sse/events-hold-json-rpc
    - sse/post-is-accepted
