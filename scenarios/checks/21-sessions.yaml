# Several HTTP clients at once. A client connects at its first step, and a failed handshake fails that step.

- id: sessions/second-client-connects
  title: A client can initialize while another is connected
  fix: Create a new server object and transport for each session. One server object can be connected to only one transport.
  caught-by: [allows-one-session]
  needs: [http/second-session-is-accepted]
  connection: several
  steps:
    - {do: open-stream}
    - {client: second, request: "${probe}", expect: &served {succeeded: true}}

- id: sessions/old-session-survives-new-one
  title: A session still works after another client has connected
  fix: Keep one server object and one transport for each session. A new session must not replace or close an earlier one.
  caught-by: [new-session-ends-others@legacy]
  needs: [sessions/second-client-connects]
  connection: several
  steps:
    - {request: "${probe}", given: *served}
    - {client: second, request: "${probe}"}
    - {request: "${probe}", expect: *served}
    # A shared server object may misroute only the results of its handlers.
    - &call
      call: "${slow-tool.name}"
      arguments: "${slow-tool.arguments}"
      optional: true
      # A tool's own error says nothing about sessions.
      given: {$not: {error: {code: {$not: -32600}}, http: {status: {$max: 399}}}}
      expect: {result: {content: {$type: array}}}
  otherwise: &tool-error the tool or the liveness probe returned an error

- id: sessions/session-survives-end-of-another
  title: A session still works after another has ended
  fix: When a session ends, close only its own transport and server object.
  caught-by: [delete-ends-every-session]
  applies: {revisions: legacy, variables: [stateful]}
  needs: &independent [sessions/old-session-survives-new-one]
  connection: several
  steps:
    - {request: "${probe}", given: *served}
    - {client: second, request: "${probe}"}
    - {client: second, do: end-session}
    - {request: "${probe}", expect: *served}

- id: sessions/same-request-id
  title: Clients that use the same request id at once each get their own response
  fix: Keep pending requests by session or by HTTP request, and not in one table by id. Every client counts its ids from the same number.
  caught-by: [shares-request-ids]
  needs: *independent
  connection: several
  steps:
    - {client: second, request: "${probe}", given: *served}
    # Different methods show whose response arrives.
    - {<<: *call, id: 1, wait: later}
    - {do: wait-for-call-start, optional: true}
    - {client: second, request: "${probe}", id: 1, expect: &own-probe {succeeded: true, result: {content: {$absent: true}}}}
    # These requests leave together, so that they overlap even if the tool is quick.
    - {<<: *call, id: 2, wait: later}
    - {<<: *call, client: second, id: 2, wait: later}
    - {<<: *call, client: second, id: 3, wait: later}
    - {request: "${probe}", id: 3, wait: later, expect: *own-probe}
    - {request: "${list}", id: 4, wait: later, optional: true, expect: *served}
    - {client: second, request: "${probe}", id: 4, wait: later, expect: *own-probe}
  otherwise: *tool-error

- id: sessions/progress-stays-in-its-session
  title: A client gets no progress of another client's call
  fix: Send a notification through the request's own context, and not to every session or to the newest one.
  caught-by: [broadcasts-notifications]
  applies: {revisions: legacy, variables: [progress-tool]}
  needs: *independent
  connection: several
  steps:
    - {do: open-stream}
    - {client: second, do: open-stream}
    - {client: third, do: open-stream}
    - &progress-call {client: second, call: "${progress-tool.name}", arguments: "${progress-tool.arguments}", progress: true}
    - &no-progress
      request: "${probe}"
      expect: {session-notifications: {$each: {method: {$not: notifications/progress}}}}
    - {<<: *no-progress, client: third}

- id: sessions/same-progress-token
  title: Clients that use the same progress token at once each get their progress
  fix: Keep progress tokens by session or by request, and not in one table.
  caught-by: [shares-progress-tokens@legacy]
  applies: {variables: [progress-tool]}
  needs: [sessions/same-request-id, sessions/progress-stays-in-its-session]
  connection: several
  steps:
    # This call shows that the tool also reports progress when it is repeated.
    - {<<: *progress-call, given: &has-progress {notifications: {$contains: {method: notifications/progress}}}}
    - &same-token
      call: "${progress-tool.name}"
      arguments: "${progress-tool.arguments}"
      params: {_meta: {progressToken: 1}}
      wait: later
      given: *served
      expect: *has-progress
    - {<<: *same-token, client: second}
  otherwise: the tool failed, or reported no progress on its own stream

- id: sessions/logs-stay-in-their-session
  title: A client gets no log message of another client's call
  fix: Send a log message through the request's own context, and not to every session.
  caught-by: [broadcasts-notifications]
  applies: {capability: logging, variables: [logging-tool]}
  needs: *independent
  connection: several
  steps:
    - {do: open-stream}
    - &debug {request: logging/setLevel, params: {level: debug}, given: *served}
    - {<<: *debug, client: second}
    - {request: "${probe}"}
    - {request: "${probe}", given: &no-logs {session-notifications: {$each: {method: {$not: notifications/message}}}}}
    - &logging-call {client: second, call: "${logging-tool.name}", arguments: "${logging-tool.arguments}"}
    - {request: "${probe}", expect: *no-logs}
  otherwise: the server refuses the level, or also logs without a call

- id: sessions/log-level-is-per-session
  title: A client's log level does not change that of another
  fix: Store the level in the session, and not in a global variable or a shared logger.
  caught-by: [shares-log-level]
  applies: {capability: logging, variables: [stateful, logging-tool]}
  needs: [sessions/old-session-survives-new-one, logging/respects-the-level]
  connection: several
  steps:
    - {do: open-stream}
    - {request: logging/setLevel, params: {level: emergency}, given: *served}
    - {<<: *logging-call, client: first, given: *no-logs}
    - {<<: *debug, client: second}
    - {request: "${probe}"}
    - {<<: *logging-call, client: first, expect: *no-logs}
  otherwise: the server refuses the level, or also logs at the highest one

- id: sessions/cancellation-stays-in-its-session
  title: A cancellation does not stop another client's request with the same id
  fix: Look up the cancelled request in the client's own session.
  caught-by: [shares-cancellations]
  applies: {revisions: legacy, variables: [stateful, long-tool]}
  needs: [sessions/same-request-id, cancellation/running-request]
  connection: several
  steps:
    - {client: second, request: "${probe}", id: 1, given: *served}
    - {<<: *call, id: 1, wait: later, given: {$not: {error: {code: -32603}}}}
    - {do: wait-for-call-start}
    - {client: second, notify: notifications/cancelled, params: {requestId: 1}}

- id: sessions/dropped-stream-reopens
  title: A GET stream can be opened again after its connection has dropped
  fix: When the connection of a GET stream closes, forget the stream and keep the session.
  caught-by: [keeps-dropped-stream]
  connection: several
  steps:
    - {do: open-stream, given: {http: {status: 200, type: text/event-stream}}}
    - {do: reopen-stream, expect: {http: {status: 200}}}
    - {request: "${probe}", expect: *served}
  otherwise: the server offers no GET stream

- id: sessions/survives-delete-during-call
  title: The server keeps working after a session is deleted during a call
  fix: When a session ends, cancel its calls, and catch the error of sending a result on its closed transport.
  caught-by: [delete-during-call-breaks-server@2025-11-25]
  applies: {transports: [streamable-http], revisions: legacy, variables: [session, slow-tool]}
  needs: [sessions/session-survives-end-of-another]
  connection: several-last
  steps:
    - {request: "${probe}", given: *served}
    - &interrupted-call {client: second, call: "${slow-tool.name}", arguments: "${slow-tool.arguments}", progress: true, wait: later}
    - {client: second, do: wait-for-call-start}
    - {client: second, do: end-session, given: {http: {status: {$not: 405}}}, expect: {}}
    - {do: wait-for-call-end}
    - {request: "${probe}", expect: *served}
    - {client: third, request: "${probe}", expect: *served}
  otherwise: the server does not let clients end sessions

- id: sessions/survives-disconnect-during-call
  title: The server keeps working after a client disconnects during a call
  fix: Catch the error of writing to a closed connection, and keep the other sessions.
  caught-by: [exits-on-dropped-call@2025-11-25]
  applies: {variables: [slow-tool]}
  needs: [sessions/old-session-survives-new-one, sessions/session-survives-end-of-another]
  connection: several-last
  steps:
    - {request: "${probe}", given: *served}
    - *interrupted-call
    - {client: second, do: wait-for-call-start}
    - {client: second, do: disconnect}
    - {do: wait-for-call-end}
    - {request: "${probe}", expect: *served}
    - {client: third, request: "${probe}", expect: *served}

- id: sessions/session-outlives-its-connection
  title: A session still works after the connection of one of its calls has dropped
  fix: Keep the session when the connection of one of its requests closes.
  caught-by: [dropped-call-ends-session]
  applies: {variables: [session, long-tool]}
  needs: [sessions/survives-disconnect-during-call]
  connection: several-last
  steps:
    - {request: "${probe}", given: *served}
    - {<<: *interrupted-call, client: first}
    - {do: wait-for-call-start}
    - {do: disconnect}
    - {do: wait-for-call-end}
    - {request: "${probe}", expect: *served}

- id: sessions/survives-interrupted-body
  title: The server keeps working after a client disconnects inside a request's body
  fix: Catch the error of reading the body.
  caught-by: [exits-on-interrupted-body@2025-11-25]
  connection: several-last
  steps:
    - {request: "${probe}", given: *served}
    - {request: "${probe}", via: interrupted-body}
    - {do: pause, expect: *served}
