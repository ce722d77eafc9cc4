# Progress, logs, changes and cancellation.

- id: proxy-progress/is-asked-for
  title: A call that requests progress reaches the server with a progress token
  fix: Forward `_meta.progressToken`, or replace it with your own token.
  needs: &base [proxy-calls/round-trip]
  caught-by: [drops-progress-tokens]
  steps:
    - front: {call: relay, progress: asked}
      expect: {params: {_meta: {progressToken: {$type: [string, integer]}}}}

- id: proxy-progress/arrives
  title: Progress reaches the client
  fix: Relay every message that the server sends before its response.
  needs: [proxy-progress/is-asked-for]
  caught-by: [drops-progress]
  steps:
    - front: {call: relay, progress: arrives}
    - {back: {notify: notifications/progress, params: {progress: 1, total: 4}, keeps: [params.progress]}, wait: later}
    - back: &ok {result: {content: [{type: text, text: ok}]}}

- id: proxy-progress/is-not-held-back
  title: Progress reaches the client while the call is still pending
  fix: Write and flush each message as it arrives. Do not buffer the response stream.
  needs: [proxy-progress/arrives]
  caught-by: [buffers-until-the-response]
  steps:
    - front: {call: relay, progress: prompt}
    - back: {notify: notifications/progress, params: {progress: 1}, keeps: [params.progress]}

- id: proxy-progress/has-the-clients-token
  title: Progress has the token that the client chose
  fix: Restore the client's token, including its type.
  needs: &progress [proxy-progress/is-not-held-back]
  caught-by: [keeps-its-own-progress-token]
  steps:
    - front: {call: relay, progress: 4712}
    - {back: {notify: notifications/progress, params: {progress: 1}}, expect: {params: {progressToken: 4712}}}

- id: proxy-progress/keeps-fields
  title: Progress keeps its fraction, total and message
  fix: Relay the notification's `params`, and change only the token.
  applies: {revisions: 2025-03-26..}
  needs: *progress
  caught-by: [drops-progress-messages]
  steps:
    - front: {call: relay, progress: fields}
    - back:
        notify: notifications/progress
        params: {progress: 0.25, total: 1.5, message: Counting shelf B12}
        keeps: [params.progress, params.total, params.message]

- id: proxy-progress/keeps-order
  title: A burst of progress notifications arrives in order
  fix: Relay a server's notifications through one queue, not from a separate task for each.
  needs: *progress
  caught-by: [swaps-progress]
  steps:
    - front: {call: relay, progress: burst}
    - {back: {do: burst-of-progress}, expect: {increases: true}}

- id: proxy-progress/reaches-the-right-client
  title: Two clients with the same progress token each receive only their own progress
  fix: Give each forwarded request a new, unique token.
  applies: &shared {transports: [streamable-http, sse]}
  needs: [proxy-progress/is-not-held-back, proxy-ids/two-clients-one-id]
  caught-by: [tells-the-latest-caller]
  steps:
    - front: {call: relay, progress: same, as: first}
    - front: {call: relay, progress: same, as: second, client: 2}
    - back: {notify: notifications/progress, params: {progress: 1}, of: first, keeps: [params.progress]}
    - back: {notify: notifications/progress, params: {progress: 2}, of: second, keeps: [params.progress]}

- id: proxy-logs/arrive
  title: A log message that the client requested reaches it
  fix: Forward the log level, and relay notifications/message.
  applies: &logging {capability: logging}
  needs: *base
  caught-by: [drops-logs]
  steps:
    - front: {call: relay, logs: debug}
    - back: {notify: notifications/message, params: {level: error, data: "${mark}"}}
      wait: later
      expect: {method: notifications/message}
    - back: *ok

- id: proxy-logs/keep-level-and-data
  title: A log keeps its level and its structured data
  fix: Relay the notification's `params`, and do not format `data` as text.
  applies: *logging
  needs: [proxy-logs/arrive]
  caught-by: [turns-log-data-into-text]
  steps:
    - front: {call: relay, logs: debug}
    - back:
        notify: notifications/message
        params: {level: critical, logger: stock, data: {event: "${mark}", shelves: [1, 2]}}
        keeps: [params.level, params.data]
      wait: later
    - back: *ok

- id: proxy-changes/tools
  title: A change to the server's tools is announced to the client
  fix: Relay notifications/tools/list_changed, or do not declare `listChanged`.
  needs: *base
  caught-by: [drops-tool-changes]
  steps:
    - front: {subscribe: tools}
    - {back: {change: tools}, expect: {method: notifications/tools/list_changed}}

- id: proxy-changes/list-is-fresh
  title: After it announces a change, the proxy lists the new tool
  fix: Drop the cached list before you relay the notification.
  needs: [proxy-changes/tools, proxy-pages/every-tool]
  caught-by: [caches-lists-for-ever]
  steps:
    - front: {subscribe: tools}
    - back: {change: tools}
    - {front: {list: tools}, expect: {missing: []}}

- id: proxy-changes/prompts
  title: A change to the server's prompts is announced to the client
  fix: Relay notifications/prompts/list_changed, or do not declare `listChanged`.
  applies: {capability: prompts}
  needs: *base
  caught-by: [drops-prompt-changes]
  steps:
    - front: {subscribe: prompts}
    - {back: {change: prompts}, expect: {method: notifications/prompts/list_changed}}

- id: proxy-changes/resources
  title: A change to the server's resources is announced to the client
  fix: Relay notifications/resources/list_changed, or do not declare `listChanged`.
  applies: {capability: resources}
  needs: *base
  caught-by: [drops-resource-changes]
  steps:
    - front: {subscribe: resources}
    - {back: {change: resources}, expect: {method: notifications/resources/list_changed}}

- id: proxy-changes/one-resource
  title: A resource update reaches the subscribed client
  fix: Forward the subscription and relay notifications/resources/updated, or do not declare `subscribe`.
  applies: {capability: resources.subscribe}
  needs: *base
  caught-by: [drops-resource-updates]
  steps:
    - front: {subscribe: watched}
    - {back: {change: watched}, expect: {params: {uri: {$contains: watched}}}}

- id: proxy-cancellation/of-a-call
  title: Cancelling a call stops it at the server
  fix: Relay the cancellation immediately, with the request id that the server received.
  needs: *base
  caught-by: [drops-cancellations, mistranslates-cancelled-ids, queues-cancellations]
  steps:
    - front: {call: relay, id: to-be-cancelled}
    - {front: {do: cancel}, expect: &stopped {stopped: true}}

- id: proxy-cancellation/of-a-prompt
  title: Cancelling prompts/get stops it at the server
  fix: Track every forwarded request for cancellation, whatever its method.
  applies: {capability: prompts}
  needs: [proxy-cancellation/of-a-call, proxy-prompts/keeps-arguments]
  caught-by: [never-cancels-prompts]
  steps:
    - front: {prompt: greet, arguments: {who: "${mark}"}}
    - {front: {do: cancel}, expect: *stopped}

- id: proxy-cancellation/of-a-read
  title: Cancelling resources/read stops it at the server
  fix: Track every forwarded request for cancellation, whatever its method.
  applies: {capability: resources}
  needs: [proxy-cancellation/of-a-call, proxy-resources/keeps-text]
  caught-by: [never-cancels-reads]
  steps:
    - front: {read: slow}
    - {front: {do: cancel}, expect: *stopped}

- id: proxy-cancellation/spares-other-calls
  title: Cancelling one call leaves another running
  fix: Cancel only the request with that id.
  needs: [proxy-cancellation/of-a-call, proxy-ids/answers-out-of-order]
  caught-by: [cancels-every-call]
  steps:
    - front: {call: relay, as: spared}
    - front: {call: relay, as: cancelled}
    - front: {do: cancel, of: cancelled}
    - back: {result: {content: [{type: text, text: spared}]}, of: spared, keeps: [result.content]}

- id: proxy-cancellation/spares-other-clients
  title: Cancelling a call leaves another client's call with the same id running
  fix: Look a cancelled id up among the requests of the client that sent it.
  applies: *shared
  needs: [proxy-cancellation/of-a-call, proxy-ids/two-clients-one-id]
  caught-by: [cancels-every-call@streamable-http]
  steps:
    - front: {call: relay, id: 7002, as: spared}
    - front: {call: relay, id: 7002, as: cancelled, client: 2}
    - front: {do: cancel, of: cancelled}
    - back: {result: {content: [{type: text, text: spared}]}, of: spared, keeps: [result.content]}

- id: proxy-cancellation/reaches-only-its-server
  title: A cancellation goes only to the server that received the call
  fix: Remember which server got each request, and do not broadcast.
  needs: [proxy-cancellation/of-a-call, proxy-names/twins-are-told-apart]
  caught-by: [broadcasts-cancellations]
  steps:
    - front: {call: relay, server: 2}
    - {front: {do: cancel}, expect: {elsewhere: []}}
