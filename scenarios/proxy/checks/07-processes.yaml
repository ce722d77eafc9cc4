# Restarts and processes, followed by the rules that apply to all traffic.

- id: proxy-processes/sessions-leave-nothing
  title: Clients that connect and disconnect do not leak server processes
  fix: Stop a session's server when the session ends.
  applies: {transports: [streamable-http, sse], revisions: legacy}
  needs: &base [proxy-calls/round-trip]
  caught-by: [keeps-servers-of-ended-sessions]
  steps:
    - {front: {do: come-and-go}, expect: {piles-up: false}}

- id: proxy-restarts/new-session-after-404
  title: When the server's session expires, the proxy opens a new one
  fix: On HTTP 404, send initialize again without the session id.
  applies: {revisions: legacy}
  needs: *base
  caught-by: [reuses-dead-sessions, recovers-only-from-503]
  steps:
    - back: {do: forget-sessions}
    - {front: {do: call-until-answered}, expect: &recovered {result: {content: {$contains: {type: text}}, isError: {$not: true}}}}

- id: proxy-restarts/open-call-fails
  title: A call that is pending when its server exits gets a response
  fix: When a server exits, respond to each of its pending requests with an error, or exit too.
  needs: *base
  caught-by: [forgets-open-calls]
  steps:
    - front: {call: relay}
    - {back: {do: exit-during-call}, expect: {$any: [{error: {}}, {result: {isError: true}}]}}

- id: proxy-restarts/server-is-started-again
  title: A proxy that keeps running after its server exits serves calls again
  fix: Restart the server at the next call, or close the client's connection so that the host restarts the proxy.
  needs: *base
  caught-by: [never-restarts]
  steps:
    - back: {do: exit}
    - {front: {do: call-until-answered}, expect: *recovered}

- id: proxy-processes/none-is-left
  title: No server outlives the proxy, including one that ignores the end of its stdin
  fix: On exit, close each server's stdin, wait briefly, send TERM, and then send KILL.
  needs: *base
  caught-by: [abandons-servers]
  steps:
    - {front: {do: shut-down}, expect: {left: []}}

- id: proxy-streams/only-messages-to-the-client
  title: The client receives only JSON-RPC messages
  fix: Write the proxy's own logs, and the server's stderr, to stderr.
  caught-by: [logs-to-stdout]
  rule: only-messages-to-the-client

- id: proxy-streams/only-messages-to-the-server
  title: The server receives only JSON-RPC messages
  fix: Write one complete message per line, and nothing else.
  caught-by: [logs-to-the-server]
  rule: only-messages-to-the-server

- id: proxy-ids/one-response-each
  title: Each response matches one pending request of that client
  fix: Send a response only to the client that sent the request, and then remove the request from the pending table.
  needs: [proxy-ids/keeps-string-ids]
  caught-by: [answers-twice]
  rule: one-response-each

- id: proxy-changes/are-declared
  title: The proxy announces changes only under a capability that it declared
  fix: Declare `listChanged` for each list whose changes you relay, or drop those notifications.
  caught-by: [relays-undeclared-changes@legacy]
  rule: changes-are-declared
