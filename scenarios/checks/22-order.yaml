# The order of messages: around the handshake, with several requests in flight, and at the end of input.

- id: lifecycle/no-notification-before-response
  title: The server sends no notification but a log before its response to initialize
  fix: Register tools, prompts and resources before connecting the transport, or hold notifications until the handshake has ended.
  caught-by: [announces-before-response]
  rule: silent-before-response

- id: lifecycle/no-early-list-change
  title: The server announces no list change before notifications/initialized
  fix: Send list changes only after notifications/initialized. The client fetches the current lists then anyway.
  caught-by: [announces-before-initialized]
  needs: [lifecycle/no-notification-before-response]
  rule: no-early-list-change

- id: lifecycle/ping-before-initialized
  title: A ping between initialize and notifications/initialized is answered
  fix: Keep reading and answering requests while waiting for notifications/initialized. Do not require it to be the next message.
  caught-by: [expects-initialized-next, ignores-early-ping]
  needs: [ping/is-answered]
  connection: initializing
  steps:
    - {request: "${probe}", expect: &answered {answered: true}}
    # A request or a list change that the server sends from a timer arrives during this pause.
    - {do: pause, expect: *answered}

- id: lifecycle/set-level-before-initialized
  title: logging/setLevel between initialize and notifications/initialized is answered
  fix: Answer logging/setLevel while waiting for notifications/initialized. VS Code sends it first.
  caught-by: [exits-on-early-set-level]
  applies: {capability: logging}
  needs: [lifecycle/ping-before-initialized, logging/set-level]
  connection: initializing
  steps:
    - {request: logging/setLevel, params: {level: debug}, expect: *answered}

- id: lifecycle/list-before-initialized
  title: A list request between initialize and notifications/initialized is answered
  fix: Set up the session when answering initialize, and not when notifications/initialized arrives.
  caught-by: [exits-on-early-list]
  needs: [lifecycle/ping-before-initialized]
  connection: initializing
  steps:
    - {request: "${list}", expect: *answered}

- id: lifecycle/early-requests-succeed
  title: Requests between initialize and notifications/initialized get results
  fix: Treat the session as ready once initialize is answered.
  caught-by: [refuses-until-initialized]
  watch:
    of: [lifecycle/ping-before-initialized, lifecycle/set-level-before-initialized, lifecycle/list-before-initialized]
    expect: {succeeded: true}

- id: lifecycle/notification-before-initialized
  title: The server keeps serving after another notification precedes notifications/initialized
  fix: Handle or ignore each notification that arrives while waiting for notifications/initialized.
  caught-by: [exits-on-early-cancellation, exits-on-early-roots-change]
  needs: [lifecycle/ping-before-initialized, cancellation/unknown-request, jsonrpc/roots-change-is-not-answered]
  connection: initializing
  steps:
    - {notify: notifications/cancelled, params: {requestId: never-sent}, expect: {}}
    - {notify: notifications/roots/list_changed, expect: {}}

- id: jsonrpc/concurrent-lists
  title: List requests that are sent at once each get their own list
  fix: Keep the id and the result of each request in local variables, and write each response whole.
  caught-by: [mixes-up-lists]
  needs: [jsonrpc/overlapping-requests, jsonrpc/params-may-be-empty]
  steps:
    - &tools {request: "${lists.tools}", id: all-tools, params: {}, wait: later, optional: true, expect: {result: {tools: &present {$absent: false}}}}
    - &prompts {request: "${lists.prompts}", id: all-prompts, params: {}, wait: later, optional: true, expect: {result: {prompts: *present}}}
    - &resources {request: "${lists.resources}", id: all-resources, params: {}, wait: later, optional: true, expect: {result: {resources: *present}}}
    - &templates {request: "${lists.templates}", id: all-templates, params: {}, wait: later, optional: true, expect: {result: {resourceTemplates: *present}}}

# This check ends the handshake, so it is the last one on its connection.
- id: lifecycle/requests-with-initialized
  title: Requests in the same write as notifications/initialized are served
  fix: Keep the bytes that follow the notification, and finish handling it before the next message. It may have empty `params`.
  caught-by: [drops-lists-after-initialized]
  applies: {transports: [stdio]}
  needs: [jsonrpc/concurrent-lists, lifecycle/ping-before-initialized, lifecycle/notification-before-initialized]
  connection: initializing
  steps:
    - {notify: notifications/initialized, params: {}, wait: later}
    - *tools
    - *prompts
    - *resources
    - *templates
    - {request: "${probe}", wait: later, expect: {succeeded: true}}

- id: tools/concurrent-calls-are-answered
  title: Tool calls that are sent at once are all answered
  fix: Keep the state of each call apart, and catch the errors of each handler.
  caught-by: [exits-on-concurrent-calls]
  applies: {capability: tools}
  needs: [jsonrpc/overlapping-requests]
  steps:
    - {do: call-concurrently, expect: *answered}

- id: tools/concurrent-calls-get-own-results
  title: No tool call gets the result of a concurrent call
  fix: Keep the arguments and the result of a call in local variables. Another call can overwrite a global or a field at each `await`.
  caught-by: [shares-call-state]
  applies: {capability: tools}
  needs: [tools/concurrent-calls-are-answered]
  rule: own-results
  otherwise: &no-concurrent-calls tools/concurrent-calls-are-answered sent no calls

- id: tools/concurrent-calls-succeed
  title: A tool call that succeeds alone also succeeds beside other calls
  fix: Queue the calls that need the same connection, file or lock, and do not fail them.
  caught-by: [refuses-concurrent-calls]
  applies: {capability: tools}
  needs: [tools/concurrent-calls-are-answered]
  rule: concurrent-calls-succeed
  otherwise: *no-concurrent-calls

- id: shutdown/answers-pending-call
  title: A call that is in flight when stdin closes still gets its response
  fix: At the end of input, wait for the running handlers and write and flush their responses before exiting.
  caught-by: [exits-at-end-of-input]
  applies: {variables: [slowest-call]}
  connection: closing
  steps:
    - {call: "${slowest-call.name}", arguments: "${slowest-call.arguments}", wait: later}
    - {do: close-input, expect: *answered}

- id: shutdown/last-response-is-complete
  title: A large response is written completely when stdin closes
  fix: Wait for the running handlers, and then until stdout is flushed, before exiting. In Node.js, set `process.exitCode` and do not call `process.exit()`.
  caught-by: [exits-before-flushing]
  applies: {variables: [large-request]}
  needs: [shutdown/answers-pending-call]
  connection: closing
  steps:
    - {request: "${large-request.method}", params: "${large-request.params}", wait: later}
    - {do: close-input, expect: *answered}

- id: shutdown/exit-status-is-zero
  title: The server exits with the status 0 when stdin closes
  fix: Treat the end of input as a normal shutdown, and not as a read error.
  caught-by: [fails-at-end-of-input]
  rule: clean-exit
  otherwise: the server did not exit by itself while it was idle
