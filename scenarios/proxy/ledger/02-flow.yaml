# Notifications, input, eras and processes.

- id: proxy-progress-is-relayed
  level: must
  section: progress
  rule: A server's progress reaches the client that requested it, while the call is pending, in order, and with that client's token.
  why: Hosts display progress, and many time out a call after a minute without any.
  checks:
    - proxy-progress/is-asked-for
    - proxy-progress/arrives
    - proxy-progress/is-not-held-back
    - proxy-progress/has-the-clients-token
    - proxy-progress/keeps-fields
    - proxy-progress/keeps-order
    - proxy-progress/reaches-the-right-client

- id: proxy-logs-are-relayed
  level: must
  section: logging
  rule: A proxy that declares logging relays the server's logs.
  why: Logs are often the only explanation of a tool's failure.
  checks: [proxy-logs/arrive, proxy-logs/keep-level-and-data]

- id: proxy-changes-are-relayed
  level: must
  section: tools
  rule: A proxy that declares `listChanged` or `subscribe` relays its servers' changes, and then serves the new list.
  why: A client that expects notifications does not poll for changes.
  checks:
    - proxy-changes/tools
    - proxy-changes/list-is-fresh
    - proxy-changes/prompts
    - proxy-changes/resources
    - proxy-changes/one-resource

- id: proxy-changes-are-declared
  level: must
  section: operation
  rule: A proxy sends only the notifications that its own capabilities declare.
  why: Clients have no handler for the others, and some end the connection.
  checks: [proxy-changes/are-declared]

- id: proxy-cancellation-is-relayed
  level: should
  section: cancellation
  rule: A cancellation reaches the server immediately, with the request id that the server received.
  why: The work otherwise continues, with its cost and its side effects.
  checks: [proxy-cancellation/of-a-call, proxy-cancellation/of-a-prompt, proxy-cancellation/of-a-read]

- id: proxy-cancellation-hits-only-its-request
  level: must
  section: cancellation
  rule: A cancellation refers only to a request that was sent to that server, and that its client cancelled.
  why: Ids repeat between clients and servers, so a misrouted cancellation stops an unrelated request.
  checks:
    - proxy-cancellation/spares-other-calls
    - proxy-cancellation/spares-other-clients
    - proxy-cancellation/reaches-only-its-server

- id: proxy-input-is-relayed
  level: must
  section: elicitation
  rule: A proxy that declares elicitation, sampling or roots to a server relays those requests, and their answers.
  why: The server otherwise waits forever, or acts on a response that the user did not give.
  checks:
    - proxy-input/elicitation
    - proxy-input/keeps-the-form
    - proxy-input/keeps-a-refusal
    - proxy-input/sampling
    - proxy-input/roots
    - proxy-input/error-returns

- id: proxy-request-state-is-opaque
  level: must
  section: multi-round
  rule: A retry returns to the server the `requestState` that the server sent.
  why: "`requestState` is a stateless server's only state for the call, and is often signed."
  checks: [proxy-input/keeps-request-state]

- id: proxy-input-reaches-its-own-client
  level: must
  section: elicitation
  rule: A request for input goes only to the client whose call caused it.
  why: Another user would otherwise see the request, and respond on behalf of the first user.
  checks: [proxy-input/elicitation-reaches-the-right-client, proxy-input/sampling-reaches-the-right-client]

- id: proxy-eras-are-translated
  level: must
  section: negotiation
  rule: A proxy between a client and a server of different eras uses each one's protocol.
  why: Each side rejects the messages of the other era, or waits for messages that never arrive.
  checks:
    - proxy-eras/result-for-a-stateless-client
    - proxy-eras/cache-hints-for-a-stateless-client
    - proxy-eras/missing-resource-for-a-stateless-client
    - proxy-eras/question-for-a-stateless-client
    - proxy-eras/request-for-a-stateless-server
    - proxy-eras/question-for-a-client-with-a-handshake
    - proxy-eras/change-for-a-client-with-a-handshake

- id: proxy-dead-sessions-are-replaced
  level: must
  section: http-sessions
  rule: A proxy that gets HTTP 404 for its session opens a new one, or ends the session of its own client.
  why: Every call otherwise fails from the first restart of the server until somebody restarts the proxy.
  checks: [proxy-restarts/new-session-after-404]

- id: proxy-exits-are-survived
  level: should
  section: shutdown
  rule: When a server exits, a proxy responds to its pending calls and restarts it, or closes the client's connection.
  why: A proxy that looks alive in front of a dead server gives the host no reason to restart it.
  checks: [proxy-restarts/open-call-fails, proxy-restarts/server-is-started-again]

- id: proxy-servers-are-ended
  level: should
  section: shutdown
  rule: A proxy stops each server that it started, when the server is no longer needed.
  why: Each reconnect otherwise leaves a process behind, with its memory, locks and credentials.
  checks: [proxy-processes/sessions-leave-nothing, proxy-processes/none-is-left]

- id: proxy-streams-hold-only-messages
  level: must
  section: stdio
  rule: A proxy writes only JSON-RPC messages to its client and its servers.
  why: A single log line makes many peers drop the connection.
  checks: [proxy-streams/only-messages-to-the-client, proxy-streams/only-messages-to-the-server]
