# Logging, progress, cancellation and subscriptions.

- id: logging-is-declared
  level: must
  section: logging
  rule: A server that sends log messages declares `logging`.
  why: Clients that were not told of it have no handler, and some raise an error.
  checks: [capabilities/logging-declared]

- id: log-messages-have-their-shape
  level: must
  section: logging
  rule: A log message has one of the eight syslog levels, and `data`.
  why: Clients reject the notification, and some the connection.
  checks: [logging/message-shape]

- id: log-level-can-be-set
  level: should
  section: logging
  revisions: legacy
  rule: A server with the logging capability accepts logging/setLevel at each of the eight levels, and refuses any other level with -32602.
  why: Hosts set the level as they connect, and some give up when that fails.
  checks: [logging/set-level, logging/every-level, logging/invalid-level, logging/invalid-level-code]

- id: log-level-is-respected
  level: should
  section: logging
  rule: A server sends only logs at or above the level that the client asked for. The specification describes this, and has no MUST for it.
  why: Debug output otherwise floods the host.
  checks: [logging/respects-the-level]

- id: logs-are-per-request
  level: must
  section: logging
  revisions: modern
  rule: A server sends logs only for a request that set io.modelcontextprotocol/logLevel, and only before its response.
  why: A log that nobody asked for may reach another user of the same connection.
  checks: [logging/only-on-request]

- id: invalid-request-log-level
  level: should
  section: logging
  revisions: modern
  rule: A request with an unknown log level is refused with -32602.
  why: The client otherwise waits for logs that never come.
  checks: [logging/invalid-request-level]

- id: logs-hold-no-secrets
  level: must
  section: logging
  rule: Log messages contain no credentials.
  why: Hosts store logs, and show them to models.
  checks: [logging/no-credentials]

- id: logs-look-free-of-secrets
  level: advice
  section: logging
  rule: A log contains nothing that looks like a credential. A client cannot know whether it is one.
  why: Hosts store logs, and show them to models.
  checks: [logging/nothing-like-a-credential]

- id: progress-has-its-shape
  level: must
  section: progress
  rule: A progress notification has a token, and numbers for `progress` and `total`.
  why: Clients reject the notification.
  checks: [progress/shape]

- id: progress-is-about-a-live-request
  level: must
  section: progress
  rule: A progress notification uses the token of a pending request, and progress stops when that request is answered.
  why: Clients treat an unknown token as a protocol error, and some disconnect.
  checks: [progress/token-is-the-clients, progress/stops-at-the-response]

- id: progress-increases
  level: must
  section: progress
  rule: Each progress value is greater than the one before.
  why: A bar that stalls or runs backwards looks like a hang.
  checks: [progress/increases]

- id: progress-keeps-within-total
  level: advice
  section: progress
  rule: "`progress` does not exceed `total`."
  why: Hosts display it as a fraction of the total.
  checks: [progress/within-total]

- id: cancellation-races-are-handled
  level: must
  section: cancellation
  rule: A cancellation may name a request that is unknown, finished or still running. The server handles each case, and does not answer the notification.
  why: Hosts cancel on every timeout, often just after the response was sent.
  checks:
    - cancellation/unknown-request
    - cancellation/finished-request
    - cancellation/racing-request
    - cancellation/running-request

- id: malformed-cancellation-is-ignored
  level: should
  section: cancellation
  rule: A malformed cancellation is ignored.
  why: It is a notification, so nothing can be done with an error about it.
  checks: [cancellation/malformed]

- id: cancelled-work-stops
  level: {2024-11-05: advice, 2026-07-28: must}
  section: cancellation
  transports: [stdio, sse]
  rule: A server that has read a cancellation sends nothing more about that request. Before 2026-07-28 this is only advice, since work that cannot be stopped is exempt and a client cannot identify such work.
  why: The user no longer needs the result, and the work costs time and money.
  checks: [cancellation/nothing-follows, subscriptions/silent-after-cancel]

- id: work-does-not-block-the-server
  level: advice
  section: cancellation
  transports: [stdio, sse]
  rule: A server keeps reading messages while a tool runs.
  why: Otherwise it answers no ping and sees no cancellation until the tool ends, and hosts consider it unresponsive.
  checks: [cancellation/reads-while-working]

- id: server-cancels-only-what-it-may
  level: must
  section: cancellation
  rule: A server cancels only its own requests. In the stateless era it has none, and cancels only a subscription.
  why: A client would mistake it for the cancellation of another request.
  checks: [cancellation/server-cancels-own-requests, cancellation/server-cancels-subscriptions]

- id: resource-subscriptions-work
  level: should
  section: resources
  revisions: legacy
  rule: A server that declares `subscribe` implements resources/subscribe and resources/unsubscribe. The specification implies this, and has no MUST for it.
  why: Hosts subscribe to what the user attaches, and fail if they cannot.
  checks: [resources/subscribe, resources/unsubscribe]

- id: updates-follow-subscriptions
  level: should
  section: resources
  revisions: legacy
  rule: A server sends updates of a resource only to a client that is subscribed to it.
  why: Each update makes the host read the resource again.
  checks: [resources/updates-only-when-subscribed]

- id: updates-name-their-resource
  level: must
  section: schema
  rule: An update names its resource with a URI.
  why: The client cannot tell what to read again.
  checks: [resources/update-shape]

- id: subscriptions-are-acknowledged
  level: must
  section: subscriptions
  revisions: modern
  rule: The first message of a subscription is its acknowledgement, which names the part of the filter that the server will honour.
  why: Clients wait for it, and retry a subscription that ends without one.
  checks:
    - subscriptions/acknowledged-first
    - subscriptions/acknowledgement-shape
    - subscriptions/several-at-once

- id: acknowledged-filter-is-a-subset
  level: should
  section: subscriptions
  revisions: modern
  rule: The acknowledged filter is a subset of the requested one. The specification describes this, and has no MUST for it.
  why: Clients compare the two to learn which notifications they will get.
  checks: [subscriptions/acknowledges-a-subset]

- id: subscription-messages-are-tagged
  level: must
  section: subscriptions
  revisions: modern
  rule: Each message of a subscription has the id of its request in io.modelcontextprotocol/subscriptionId.
  why: On stdio that is the only way to distinguish subscriptions.
  checks: [subscriptions/messages-are-tagged, subscriptions/closing-result]

- id: subscriptions-are-opt-in
  level: must
  section: subscriptions
  revisions: modern
  rule: A subscription carries only the kinds of notification that it asked for, and never logs or progress.
  why: Clients handle only the notifications in the filter that they sent.
  checks: [subscriptions/only-what-was-requested]
