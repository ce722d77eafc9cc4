# Requirements for a server that have no check, each with the reason.

- id: access-is-controlled
  level: must
  section: tool-security
  rule: A server controls access to its tools and to sensitive completions, and does not rely on `cacheScope` for that.
  unobservable: Who may see what is the server's own policy.

- id: calls-are-rate-limited
  level: must
  section: tool-security
  rule: A server limits the rate of tool calls and of completion requests.
  unobservable: No rate is stated, so no finite run can show that there is no limit.

- id: outputs-are-sanitised
  level: must
  section: tool-security
  rule: A server sanitizes tool outputs, and validates what goes into and comes out of prompts against injection.
  unobservable: No test defines what a clean output is.

- id: completion-discloses-nothing
  level: must
  section: completion
  rule: Completion does not disclose information that the client may not see.
  unobservable: A client cannot tell which suggestions are sensitive.

- id: logs-hold-no-private-detail
  level: must
  section: logging
  rule: Log messages contain no personal data, and no internal detail that would aid an attack.
  unobservable: A client cannot tell which text is personal or sensitive.

- id: file-paths-are-sanitised
  level: must
  section: resources
  revisions: modern
  rule: A server that serves `file://` resources prevents directory traversal.
  untested: Only an attack string would show it, and mcproof sends none.

- id: resource-permissions-are-checked
  level: should
  section: resources
  rule: Access to sensitive resources is controlled, and permissions are checked before each operation.
  unobservable: Who may see what is the server's own policy.

- id: https-resources-are-public
  level: should
  section: resources
  revisions: 2025-06-18..
  rule: The `https` scheme is used only for what the client can fetch by itself.
  untested: It would require a request to a host that the user did not name.

- id: internal-errors-have-their-code
  level: should
  section: resource-errors
  rule: An internal failure returns the error -32603.
  unobservable: A client cannot cause one at will, or know that one happened.

- id: completions-are-ranked
  level: should
  section: completion
  rule: Suggestions are sorted by relevance, and matched loosely where that helps.
  unobservable: Relevance is the server's own judgement.

- id: notifications-are-rate-limited
  level: should
  section: progress
  rule: Progress and log notifications are limited in rate, and carry useful text and consistent logger names.
  unobservable: No rate is stated, and usefulness is a matter of judgement.

- id: cancelled-work-is-freed
  level: should
  section: cancellation
  rule: A server frees the resources of a cancelled request, and logs the reason.
  unobservable: Neither is visible on the wire.

- id: own-requests-time-out
  level: should
  section: timeouts
  revisions: legacy
  rule: A server sets a timeout on its own requests, and pings from time to time.
  unobservable: No length of time is stated.

- id: local-servers-bind-to-loopback
  level: should
  section: http-security
  transports: [streamable-http, sse]
  rule: A server that runs locally binds only to loopback.
  untested: It would require connections to addresses that the user did not name.

- id: connections-are-authenticated
  level: should
  section: http-security
  transports: [streamable-http, sse]
  rule: A server authenticates all connections.
  unobservable: A login may be enforced elsewhere, and a public server may need none.

- id: stdio-takes-credentials-from-the-environment
  level: should
  section: authorization
  revisions: 2025-03-26..
  transports: [stdio]
  rule: A stdio server takes its credentials from the environment, and not by OAuth.
  unobservable: Where a server reads them is not visible on the wire.

- id: disconnection-is-not-cancellation
  level: should
  section: http-sending
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: A server does not treat a disconnection as a cancellation.
  unobservable: Whether the work continued is visible only if the server can replay the stream.

- id: stream-messages-relate-to-their-stream
  level: should
  section: http-sending
  revisions: 2025-03-26..2025-11-25
  transports: [streamable-http]
  rule: Messages on a POST's stream relate to its request.
  unobservable: What a log or a change relates to is known only to the server.

- id: event-ids-name-their-stream
  level: should
  section: http-resuming
  revisions: 2025-11-25
  transports: [streamable-http]
  rule: An event id contains enough to identify its stream.
  unobservable: Ids are opaque to a client.

- id: disconnection-is-cancellation
  level: must
  section: cancellation
  revisions: modern
  transports: [streamable-http]
  rule: A server treats the closing of a request's stream as its cancellation.
  unobservable: With the stream closed, nothing more can be seen of the request.

- id: subscriptions-end-gracefully
  level: should
  section: subscriptions
  revisions: modern
  rule: A server that ends a subscription answers its request first.
  unobservable: A client cannot make a server end one, short of stopping it.

- id: teardown-is-announced
  level: must
  section: cancellation
  revisions: modern
  transports: [stdio]
  rule: A server that tears down a subscription sends a cancellation for it.
  unobservable: A client cannot make a server end one, short of stopping it.

- id: state-has-explicit-handles
  level: must
  section: statelessness
  revisions: modern
  rule: State that spans requests is named by an identifier that the client passes each time.
  unobservable: Which tools share state is the server's own design.

- id: state-is-bound
  level: should
  section: multi-round
  revisions: modern
  rule: "`requestState` is bound to the caller, the request and a short lifetime."
  unobservable: It requires a second identity, and no lifetime is stated.

- id: retry-is-not-assumed
  level: must
  section: multi-round
  revisions: modern
  rule: A server does not assume that the client will retry.
  unobservable: What it holds meanwhile is not visible on the wire.

- id: client-identity-changes-nothing
  level: should
  section: meta
  revisions: modern
  rule: A server does not change its behaviour, or decide on access, by `clientInfo`.
  unobservable: A client cannot try every name.

- id: new-codes-avoid-the-reserved-range
  level: should
  section: error-codes
  revisions: modern
  rule: New implementations use no code from -32000 to -32019, and put their own outside the reserved range.
  unobservable: Codes that were already in use are exempt, and a client cannot tell which those are.

- id: deprecated-features-are-not-adopted
  level: should
  section: logging
  revisions: modern
  rule: New implementations do not adopt roots, sampling, logging or HTTP+SSE.
  unobservable: A client cannot tell a new implementation from an existing one.

- id: trace-keys-follow-w3c
  level: must
  section: meta
  revisions: modern
  rule: The `_meta` keys `traceparent`, `tracestate` and `baggage` contain values in the W3C formats.
  untested: Servers seldom send these keys, and no check reads them yet.

- id: remote-references-are-not-fetched
  level: must
  section: json-schema
  revisions: modern
  rule: An implementation does not fetch a `$ref` from the network by default.
  unobservable: A client gives a server no schema to validate with.

- id: dialects-are-supported
  level: must
  section: json-schema
  revisions: 2025-11-25..
  rule: An implementation supports JSON Schema 2020-12, and answers a dialect that it does not support with an error.
  unobservable: A client gives a server no schema to validate with.

- id: token-audience-is-validated
  level: must
  section: authorization
  revisions: 2025-06-18..
  transports: [streamable-http, sse]
  rule: A server accepts only tokens that were issued for it, and passes none on to other services.
  unobservable: It requires a valid token for another resource, and a view of the server's own requests.

- id: insufficient-scope-gets-403
  level: should
  section: authorization
  revisions: 2025-03-26..
  transports: [streamable-http, sse]
  rule: A token with too little scope returns 403, with a challenge that names every scope needed.
  unobservable: It requires a second token, with less scope.

- id: scope-hierarchies-are-honoured
  level: must
  section: authorization
  revisions: modern
  transports: [streamable-http, sse]
  rule: A broader scope counts for the narrower ones that it implies.
  unobservable: The hierarchy is the server's own.

- id: authorization-server-rules
  level: must
  section: authorization
  revisions: 2025-03-26..
  transports: [streamable-http, sse]
  rule: An authorization server, or a proxy that acts as one, uses HTTPS, OAuth 2.1 with PKCE, validated redirects and per-client consent.
  unobservable: These rules apply to the login flow, which requires a user and a browser.

- id: elicitation-is-bound-to-the-user
  level: must
  section: elicitation
  revisions: 2025-11-25..
  rule: A server ties each elicitation to the verified user, keeps third-party credentials from the client, and puts nothing sensitive in the URL.
  unobservable: It requires a second identity, and the pages behind the URL.

- id: url-error-is-not-misused
  level: must
  section: elicitation
  revisions: 2025-11-25
  rule: The error -32042 is sent only when a URL elicitation is really needed.
  unobservable: Whether one is needed is known only to the server.

- id: elicited-data-is-validated
  level: should
  section: elicitation
  revisions: 2025-06-18..
  rule: A server validates a form's answer against the schema that it asked with.
  unobservable: What a tool does with a response is not visible to the client.

- id: roots-are-respected
  level: should
  section: roots
  rule: A server stays within the client's roots, and handles roots that are removed.
  unobservable: Its file access is not visible on the wire.

- id: tasks-are-bound-to-their-requestor
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: With authorization, a task is visible only within the context that created it.
  unobservable: It requires a second identity.

- id: task-messages-are-tagged
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: A request for input that belongs to a task carries its related-task metadata.
  untested: No check yet follows a task through a request for input.

- id: tasks-are-limited
  level: should
  section: tasks
  revisions: 2025-11-25
  rule: A server limits, expires, pages and logs its tasks, and says why one failed.
  unobservable: No limits are stated.
