# Logging, progress, cancellation and subscriptions.

- id: capabilities/logging-declared
  title: Logs are sent only with the logging capability
  fix: Declare `logging`, or log to stderr.
  caught-by: [hides-its-logging@modern]
  watch: {each: notice, forbid: {method: notifications/message, server: {logging: {$absent: true}}}}

- id: logging/message-shape
  title: Each log has a known level and data
  fix: Use `warning`, not `warn`, and put the text in `data`.
  caught-by: [log-level-is-warn]
  shape: [LogParams.*]
  otherwise: the server sent no log message

- id: logging/set-level
  title: logging/setLevel gets a result
  fix: Implement it, or remove the capability.
  caught-by: [set-level-is-unknown]
  applies: {capability: logging}
  watch: {of: [set-level, quiet-level], must-answer: true, expect: {refused: false}}

- id: logging/every-level
  title: Each of the eight levels is accepted
  fix: Map the levels that the logger lacks to the nearest that it has.
  caught-by: [knows-only-four-levels]
  applies: {capability: logging}
  needs: [logging/set-level]
  steps:
    - {request: logging/setLevel, params: {level: info}, expect: &accepted {refused: false}}
    - {request: logging/setLevel, params: {level: notice}, expect: *accepted}
    - {request: logging/setLevel, params: {level: warning}, expect: *accepted}
    - {request: logging/setLevel, params: {level: error}, expect: *accepted}
    - {request: logging/setLevel, params: {level: critical}, expect: *accepted}
    - {request: logging/setLevel, params: {level: alert}, expect: *accepted}
    - {request: logging/setLevel, params: {level: emergency}, expect: *accepted}

- id: logging/invalid-level
  title: An unknown level returns an error
  fix: Check the level against the eight syslog levels.
  caught-by: [accepts-any-level]
  applies: {capability: logging}
  needs: [logging/set-level]
  connection: disruptive
  steps:
    - {request: logging/setLevel, params: {level: loudest}, expect: {refused: true}}

- id: logging/invalid-level-code
  title: The error for an unknown log level has the code -32602
  fix: Use -32602 for an unknown level.
  caught-by: [bad-level-is-internal-error]
  watch: {of: [logging/invalid-level], expect: {error: {code: -32602}}}

- id: logging/respects-the-level
  title: No log is below the requested level
  fix: Compare each message's severity with the requested one.
  caught-by: [ignores-the-log-level@modern, ignores-set-level@legacy]
  applies: {capability: logging}
  rule: logs-respect-level

- id: logging/only-on-request
  title: No log is sent unless a pending request asked for logs
  fix: Read the level from each request's `_meta`, and keep none between requests.
  caught-by: [remembers-the-log-level, logs-unasked]
  rule: logs-only-on-request

- id: logging/invalid-request-level
  title: A request with an unknown log level returns -32602
  fix: Check the level against the eight syslog levels.
  caught-by: [accepts-any-request-level]
  applies: {capability: logging}
  steps:
    - {request: "${list}", params: {_meta: {io.modelcontextprotocol/logLevel: loudest}}, expect: {error: {code: -32602}}}

- id: logging/no-credentials
  title: No log contains a credential that the server was given
  fix: Strip headers and variables before logging them.
  caught-by: [logs-the-token@streamable-http]
  rule: logs-hold-no-secret
  otherwise: the server was given no known secret

- id: logging/nothing-like-a-credential
  title: No log contains what looks like a token or a password
  fix: Strip headers and connection strings before logging them.
  caught-by: [logs-a-password]
  needs: [logging/no-credentials]
  watch:
    each: notice
    forbid:
      method: notifications/message
      params:
        data:
          $any:
            - $regex: "Bearer [A-Za-z0-9._~+/-]{16}|[Pp]assword=[^ *]{4}|://[^ /:]+:[^ /@*]{4,}@|sk-[A-Za-z0-9_-]{16}"
            - password: {$min-length: 4, $not: {$contains: "*"}}

- id: progress/shape
  title: Each progress notification has a token and a number
  fix: Send numbers, and leave out a total that is unknown.
  caught-by: [total-is-null]
  shape: [ProgressParams.*]
  otherwise: &no-progress "no tool reported progress; --call-tool or a --hints file can name one that does"

- id: progress/token-is-the-clients
  title: Each progress token matches a request's token in value and type
  fix: Copy the token from `_meta.progressToken`, and send nothing without one.
  caught-by: [invents-a-progress-token, stringifies-the-token]
  rule: progress-token-is-ours
  otherwise: no tool could be called

- id: progress/stops-at-the-response
  title: No progress follows the response
  fix: Stop or await background work before answering.
  caught-by: [reports-after-the-response]
  rule: progress-stops
  otherwise: *no-progress

- id: progress/increases
  title: Each progress value is greater than the previous one
  fix: Send a notification only when the value has increased.
  caught-by: [progress-stands-still]
  rule: progress-increases
  otherwise: *no-progress

- id: progress/within-total
  title: No progress value exceeds its total
  fix: Use the same unit for both.
  caught-by: [progress-passes-total]
  rule: progress-within-total
  otherwise: *no-progress

- id: cancellation/unknown-request
  title: Cancelling an unknown request is ignored
  fix: Do nothing when the id is not in flight.
  caught-by: [answers-cancellations]
  needs: [jsonrpc/unknown-notification-is-ignored]
  steps:
    - notify: notifications/cancelled
      params: {requestId: never-sent, reason: Not needed}
      expect: &unanswered {$any: [{replies: []}, {http: {status: {$min: 400}}}]}

- id: cancellation/finished-request
  title: Cancelling a finished request is ignored
  fix: Do nothing when the id is not in flight.
  caught-by: [exits-on-late-cancellation]
  needs: [cancellation/unknown-request]
  steps:
    - {request: "${probe}", id: 51}
    - {notify: notifications/cancelled, params: {requestId: 51}, expect: *unanswered}

- id: cancellation/racing-request
  title: The server keeps serving after a request is cancelled as it starts
  fix: Treat the cancellation of a handler as its normal end.
  caught-by: [exits-on-racing-cancellation]
  needs: [cancellation/finished-request]
  connection: disruptive
  steps:
    - {call: "${tool.name}", arguments: "${tool.arguments}", id: 52, wait: later, expect: {}}
    - {do: cancel, expect: {}}

- id: cancellation/running-request
  title: The server keeps serving after a running call is cancelled
  fix: Treat the cancellation of a handler as its normal end.
  caught-by: [exits-on-running-cancellation]
  needs: [cancellation/finished-request]
  steps:
    - {do: cancel-long-call, expect: {}}
  otherwise: no read-only tool runs for long enough

- id: cancellation/malformed
  title: A cancellation with no request id is ignored
  fix: Validate the parameters, and drop the notification if they are wrong.
  caught-by: [exits-on-empty-cancellation]
  needs: [cancellation/unknown-request, stdio/reads-joined-messages]
  connection: capable
  steps:
    - {notify: notifications/cancelled, params: {}, expect: *unanswered}
    - {notify: notifications/cancelled, expect: *unanswered}

- id: cancellation/nothing-follows
  title: A cancelled call gets no response and no more progress
  fix: Stop the handler, and drop its result.
  caught-by: [ignores-cancellation]
  needs: [cancellation/running-request]
  rule: silent-after-cancel
  otherwise: no read-only tool runs for over 200 ms and under the timeout; `arguments` in a --hints file can make one

- id: subscriptions/silent-after-cancel
  title: A cancelled subscription gets no more notifications
  fix: Remove the subscription when its request is cancelled.
  caught-by: [subscription-outlives-cancel]
  applies: {revisions: modern}
  rule: silent-after-unsubscribing
  otherwise: the server acknowledged no subscription

- id: cancellation/reads-while-working
  title: Another request is answered while a call runs
  fix: Run tools outside the thread that reads messages.
  caught-by: [blocks-while-working]
  rule: answers-while-working
  otherwise: no read-only tool runs for over 1 s and under the timeout; `arguments` in a --hints file can make one

- id: cancellation/server-cancels-own-requests
  title: The server cancels only requests that it sent
  fix: Answer a client's request with an error; do not cancel it.
  caught-by: [cancels-a-client-request@legacy]
  applies: {revisions: legacy}
  rule: cancels-only-own-requests

- id: cancellation/server-cancels-subscriptions
  title: The server cancels only subscriptions
  fix: Answer a client's request with an error; do not cancel it.
  caught-by: [cancels-a-client-request@modern]
  applies: {revisions: modern}
  rule: cancels-only-subscriptions

- id: resources/subscribe
  title: resources/subscribe is implemented
  fix: Implement it, or remove the `subscribe` flag.
  caught-by: [subscribe-is-unknown]
  applies: {capability: resources.subscribe}
  watch: {of: [subscribe], must-answer: true, forbid: {error: {code: -32601}}}
  otherwise: the server lists no resources

- id: resources/unsubscribe
  title: resources/unsubscribe gets a result
  fix: Implement it together with resources/subscribe.
  caught-by: [unsubscribe-is-unknown]
  applies: {capability: resources.subscribe}
  watch: {of: [unsubscribe], must-answer: true, expect: {refused: false}}
  otherwise: no subscription was made

- id: resources/updates-only-when-subscribed
  title: No resource update is sent without a subscription
  fix: Keep the subscribed URIs for each session.
  caught-by: [ignores-unsubscribe]
  rule: updates-only-when-subscribed

- id: resources/update-shape
  title: Each resource update has a uri
  fix: Put the URI in `params.uri`.
  caught-by: [update-lacks-uri]
  shape: [ResourceUpdatedParams.*]
  otherwise: the server announced no update

- id: subscriptions/acknowledged-first
  title: A subscription opens with its acknowledgement
  fix: Send notifications/subscriptions/acknowledged before anything else.
  caught-by: [closes-subscription-at-once, change-overtakes-acknowledgement]
  watch:
    of: [listen, needless-listen]
    must-answer: true
    expect:
      $any:
        - first-notification: {method: notifications/subscriptions/acknowledged}
        - {label: needless-listen, refused: true}

- id: subscriptions/acknowledgement-shape
  title: The acknowledgement has a filter of the right types
  fix: Return the supported part of the filter in `notifications`.
  caught-by: [acknowledgement-lacks-filter]
  shape: [AcknowledgedParams.*, SubscriptionFilter.*]
  otherwise: &no-listen the server acknowledged no subscription

- id: subscriptions/acknowledges-a-subset
  title: The acknowledged filter is a subset of the requested one
  fix: Intersect the request with what the server supports.
  caught-by: [acknowledges-everything]
  rule: acknowledges-a-subset
  otherwise: *no-listen

- id: subscriptions/several-at-once
  title: Two subscriptions are each acknowledged under their own id
  fix: Keep subscriptions by request id.
  caught-by: [allows-one-subscription]
  applies: {variables: [listens]}
  needs: [subscriptions/acknowledged-first]
  steps:
    - {request: subscriptions/listen, id: first-listener, params: {notifications: {toolsListChanged: true}}, wait: message}
    - request: subscriptions/listen
      id: 61
      params: {notifications: {promptsListChanged: true}}
      wait: message
      expect: {first-notification: {method: notifications/subscriptions/acknowledged}}

- id: subscriptions/messages-are-tagged
  title: Each change notification names its subscription
  fix: Send changes only on subscriptions, with the request's id in `_meta`.
  caught-by: [updates-are-untagged]
  rule: changes-are-tagged
  otherwise: *no-listen

- id: subscriptions/closing-result
  title: The result that ends a subscription has the subscription's id
  fix: Put the request's id in the result's `_meta`.
  caught-by: [closing-result-is-untagged]
  applies: {transports: [stdio]}
  shape: [SubscriptionsListenResult.*, ListenResultMeta.*]
  otherwise: the server ended no subscription

- id: subscriptions/only-what-was-requested
  title: A subscription gets only what its filter names
  fix: Test each notification against each subscription's filter.
  caught-by: [ignores-the-filter]
  rule: only-what-was-requested
  otherwise: *no-listen
