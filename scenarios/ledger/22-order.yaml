# The order of messages: around the handshake, with several requests in flight, and at the end of input.

- id: initialization-comes-first
  level: should
  section: initialization
  revisions: legacy
  rule: Initialization is the first interaction, so a server sends no notification but a log before it answers `initialize`. It is a SHOULD, since the specification states no rule for the server's notifications.
  why: Some clients take the first message for the response, and fail to connect.
  checks: [lifecycle/no-notification-before-response]

- id: list-changes-follow-initialized
  level: advice
  section: initialization
  revisions: legacy
  rule: A server announces list changes only after `notifications/initialized`.
  why: The client has not fetched a list yet, and may fetch it before it has ended the handshake.
  checks: [lifecycle/no-early-list-change]

- id: ping-is-answered-during-handshake
  level: should
  section: initialization
  revisions: legacy
  rule: A client may send a ping at any time, so a server answers one that precedes `notifications/initialized`. It is a MUST if the server exits.
  why: Hosts start their keep-alive timer with the connection. A server that accepts only the notification here also fails in VS Code, which sends `logging/setLevel` first.
  checks: [lifecycle/ping-before-initialized]

- id: messages-may-precede-initialized
  level: advice
  section: initialization
  revisions: legacy
  rule: A client has to wait only for the response to `initialize`, so a server serves messages that precede `notifications/initialized`. It is a MUST if the server exits.
  why: VS Code sends `logging/setLevel` before the notification, and over HTTP any message can overtake it.
  checks:
    - lifecycle/set-level-before-initialized
    - lifecycle/list-before-initialized
    - lifecycle/early-requests-succeed
    - lifecycle/notification-before-initialized

- id: requests-may-follow-initialized-at-once
  level: must
  section: initialization
  revisions: legacy
  rule: Normal operation begins with `notifications/initialized`, so a server serves the requests that directly follow it.
  why: The notification has no response to wait for, so hosts send their list requests immediately.
  checks: [lifecycle/requests-with-initialized]

- id: concurrent-requests-get-own-responses
  level: must
  section: json-rpc
  rule: Each request gets a response, and the response with its id holds its result, however many requests are in flight.
  why: Hosts fetch all lists at once, and models call several tools at once. A result under another id gives the model wrong data with no error.
  checks: [jsonrpc/concurrent-lists, tools/concurrent-calls-are-answered, tools/concurrent-calls-get-own-results]

- id: concurrent-calls-succeed
  level: advice
  section: tools
  rule: A call of a read-only tool does not fail because another call is running.
  why: Hosts run read-only tools in parallel.
  checks: [tools/concurrent-calls-succeed]

- id: responses-are-written-before-exit
  level: advice
  section: shutdown
  transports: [stdio]
  rule: When its stdin closes, a server finishes the requests that it has read, and writes their responses completely. It may abandon a call after a second.
  why: A script that pipes its requests to the server closes stdin at once, and gets no result or half of one.
  checks: [shutdown/answers-pending-call, shutdown/last-response-is-complete]

- id: end-of-input-is-no-error
  level: advice
  section: shutdown
  transports: [stdio]
  rule: A server exits with the status 0 when its stdin is closed.
  why: Closing stdin is the normal shutdown. Hosts and scripts report any other status as a crash.
  checks: [shutdown/exit-status-is-zero]
