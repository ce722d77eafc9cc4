# Several HTTP clients at once.

- id: connected-clients-do-not-block-others
  level: must
  section: negotiation
  revisions: legacy
  transports: &http [streamable-http, sse]
  rule: A server that supports the requested version answers `initialize` with that version, also while another client is connected.
  why: A second window, a second user or a host that reconnects cannot use the server.
  checks: [sessions/second-client-connects]

- id: sessions-are-independent
  level: should
  section: transports
  transports: *http
  rule: An HTTP server handles several clients, so the start or end of one session does not end another. The specification describes this without a keyword, and lets a server end a session at any time.
  why: Each client that connects or leaves breaks the others, whose calls then fail or hang.
  checks: [sessions/old-session-survives-new-one, sessions/session-survives-end-of-another]

- id: request-ids-belong-to-a-client
  level: must
  section: messages
  transports: *http
  rule: A request id is unique only among the requests of one client. Each request gets its own response, whatever ids other clients use.
  why: SDKs count ids from 0 or 1, so one user's call hangs, or returns another user's data.
  checks: [sessions/same-request-id]

- id: progress-belongs-to-its-client
  level: must
  section: progress
  transports: *http
  rule: A progress notification names only a token from an active request of the client that receives it.
  why: Another user sees the progress, or the host reports an unknown token.
  checks: [sessions/progress-stays-in-its-session]

- id: progress-tokens-belong-to-a-client
  level: advice
  section: progress
  transports: *http
  rule: A call reports the same progress when another client uses the same token.
  why: SDKs use the request id as the token, so clients often use the same one.
  checks: [sessions/same-progress-token]

- id: logging-belongs-to-a-session
  level: advice
  section: logging
  revisions: legacy
  transports: *http
  rule: A client's log level, and the log messages of its calls, reach no other session.
  why: One user sees the log of another's calls, or gets messages that the client turned off.
  checks: [sessions/logs-stay-in-their-session, sessions/log-level-is-per-session]

- id: cancellation-belongs-to-a-session
  level: must
  section: cancellation
  transports: *http
  rule: A cancellation refers only to a request of the client that sends it, so another client's request with that id is still answered.
  why: When one user stops a call, another user's call hangs.
  checks: [sessions/cancellation-stays-in-its-session]

- id: get-stream-can-be-reopened
  level: should
  section: http-listening
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A client may close its GET stream at any time, and its next GET gets a stream. This is not a MUST, because a server may end a session at any time.
  why: After a proxy closes an idle connection, the client gets no more notifications.
  checks: [sessions/dropped-stream-reopens]

- id: disconnection-keeps-the-session
  level: should
  section: http-sending
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A connection may drop at any time, and a server does not take that as a cancellation. So it keeps the session, although it may end one at any time.
  why: After a proxy's timeout on one slow call, the host's later calls fail too.
  checks: [sessions/session-outlives-its-connection]

- id: interrupted-requests-are-survived
  level: must
  section: json-rpc
  transports: *http
  rule: Every request is answered, also after another client has disconnected or ended its session, which it may do at any time.
  why: One user who closes a window during a call stops the server for every user.
  checks:
    - sessions/survives-delete-during-call
    - sessions/survives-disconnect-during-call
    - sessions/survives-interrupted-body
