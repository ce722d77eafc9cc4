# Streamable HTTP in both eras, and HTTP+SSE.

- id: http/foreign-origin-is-refused
  title: A request from a foreign Origin is refused
  fix: Allow only known origins; the SDKs have a setting for it.
  caught-by: [ignores-origin, sse-ignores-origin@sse]
  steps:
    - request: "${probe}"
      headers: &foreign {origin: "https://rebound.example.com"}
      expect: {http: {status: {$min: 400}}}

- id: http/foreign-origin-status
  title: The refusal of a foreign Origin has the status 403
  fix: Answer a foreign Origin with 403.
  caught-by: [foreign-origin-gets-400]
  applies: {revisions: 2025-11-25.., transports: [streamable-http]}
  watch: {of: [http/foreign-origin-is-refused], expect: {http: {status: 403}}}

- id: http/lookalike-origin-is-refused
  title: An Origin that only starts with a local origin is refused
  fix: Compare the whole origin, and not a prefix or a substring.
  caught-by: [origin-matches-by-prefix]
  needs: [http/foreign-origin-is-refused]
  steps:
    - {request: "${probe}", headers: {origin: "http://localhost.example.com"}, expect: {http: {status: {$min: 400}}}}
    - {request: "${probe}", headers: {origin: "http://127.0.0.1.example.com"}, expect: {http: {status: {$min: 400}}}}

- id: http/foreign-origin-opens-no-session
  title: An initialize from a foreign Origin is refused
  fix: Check the Origin before anything else.
  caught-by: [initialize-ignores-origin]
  applies: {revisions: legacy, transports: [streamable-http]}
  needs: [http/foreign-origin-is-refused]
  connection: fresh
  steps:
    - {request: initialize, params: "${initialize}", headers: *foreign, expect: {http: {status: {$min: 400}}}}

- id: http/foreign-origin-gets-no-stream
  title: A GET from a foreign Origin opens no stream
  fix: Check the Origin before routing by method.
  caught-by: [get-ignores-origin]
  applies: {revisions: legacy}
  needs: [http/foreign-origin-is-refused]
  connection: own
  steps:
    - {http: GET, headers: *foreign, expect: {http: {status: {$min: 400}}}}

- id: http/foreign-origin-ends-no-session
  title: A DELETE from a foreign Origin is refused
  fix: Check the Origin before routing by method.
  caught-by: [delete-ignores-origin]
  applies: {revisions: legacy, transports: [streamable-http], variables: [session]}
  needs: [http/foreign-origin-is-refused]
  connection: own
  steps:
    - {http: DELETE, headers: *foreign, expect: {http: {status: {$min: 400}}}}

- id: http/response-content-type
  title: Each response to a request is JSON or an event stream
  fix: Set Content-Type to application/json or text/event-stream.
  caught-by: [answers-as-plain-text]
  watch:
    of: [hello, ping, list, call, call-capable, read, prompt, complete, set-level, listen]
    where: {http: {status: {$max: 299}}}
    expect: {http: {type: {$any: [application/json, text/event-stream]}}}

- id: http/error-content-type
  title: An error with a success status is JSON or an event stream
  fix: Set Content-Type on the error path as well.
  caught-by: [errors-are-plain-text]
  applies: {revisions: legacy}
  needs: [http/response-content-type]
  watch:
    of: [jsonrpc/unknown-method]
    where: {http: {status: {$max: 299}}}
    expect: {http: {type: {$any: [application/json, text/event-stream]}}}
  otherwise: the error came with an error status

- id: http/result-status
  title: A result comes with the status 200
  fix: Use 202 only for notifications, and error statuses only for errors.
  caught-by: [results-get-202]
  watch: {where: {result: {}}, expect: {http: {status: 200}}}

- id: http/body-is-json-rpc
  title: Each body and event contains a JSON-RPC message
  fix: Send nothing but messages in `data`; use comments to keep a stream alive.
  caught-by: [stream-has-done-marker]
  rule: only-messages

- id: http/events-are-terminated
  title: Each event ends with a blank line
  fix: End each event with two line feeds.
  caught-by: [event-lacks-blank-line]
  rule: terminated

- id: http/messages-are-message-events
  title: Messages are sent as events of the default type
  fix: Leave out `event:`, or set it to `message`.
  caught-by: [progress-has-own-event-type]
  rule: messages-are-message-events
  otherwise: the server sent no event stream

- id: http/accepts-charset
  title: A body labelled with a charset is accepted
  fix: Compare the media type without its parameters.
  caught-by: [rejects-charset]
  steps:
    - {request: "${probe}", headers: {content-type: "application/json; charset=utf-8"}, expect: {succeeded: true}}

- id: http/accepts-any-accept-order
  title: The two accepted types may come in either order
  fix: Parse the Accept header as a list.
  caught-by: [needs-one-accept-spelling]
  steps:
    - {request: "${probe}", headers: {accept: "text/event-stream,application/json"}, expect: {succeeded: true}}

- id: http/notification-status
  title: An accepted notification gets 202
  fix: Answer with 202, and not 200 or 204.
  caught-by: [notifications-get-200-null, notifications-get-204]
  watch:
    of: [initialized, jsonrpc/unknown-notification-is-ignored]
    expect: {http: {status: {$any: [202, {$min: 400}]}}}

- id: http/notification-has-no-body
  title: The 202 for a notification has no body
  fix: Send only the status.
  caught-by: [accepted-has-a-body]
  watch: {of: [initialized, jsonrpc/unknown-notification-is-ignored], where: {http: {status: 202}}, expect: {http: {body: ""}}}

- id: http/notification-batch-status
  title: A batch of notifications gets 202
  fix: Answer with 202 when a batch contains no request.
  caught-by: [notification-batch-gets-200]
  applies: {revisions: 2025-03-26}
  needs: [http/notification-status]
  watch: {of: [batch/only-notifications], expect: {http: {status: {$any: [202, {$min: 400}]}}}}

- id: http/initialized-is-accepted
  title: notifications/initialized is not refused
  fix: Accept it with 202.
  caught-by: [refuses-initialized]
  applies: {revisions: legacy}
  watch: {of: [initialized], must-answer: true, expect: {http: {status: {$max: 399}}}}

- id: http/response-status
  title: The client's response gets 202
  fix: Answer a POST that contains a response with 202.
  caught-by: [responses-get-200]
  applies: {revisions: legacy}
  needs: [http/notification-status]
  watch: {of: [answer, jsonrpc/survives-stray-response], expect: {http: {status: {$any: [202, {$min: 400}]}}}}

- id: http/invalid-json-status
  title: A body that is not JSON is not accepted
  fix: Answer it with 400.
  caught-by: [accepts-invalid-json]
  watch: {of: [jsonrpc/survives-invalid-json], expect: {$any: [{http: {status: {$min: 400}}}, {error: {}}]}}

- id: http/bad-input-is-not-5xx
  title: Bad input returns no 5xx
  fix: Catch the error, and answer with 400.
  caught-by: [bad-input-gets-500]
  watch: {of: [jsonrpc/survives-invalid-json, jsonrpc/survives-invalid-request], expect: {http: {status: {$max: 499}}}}

- id: http/stream-ends-after-response
  title: A request's stream ends with its response
  fix: Close the stream after the response.
  caught-by: [streams-stay-open]
  watch: {where: {answered: true, http: {type: text/event-stream}}, expect: {http: {ended: true}}}
  otherwise: the server answered no request with a stream

- id: http/get-is-stream-or-405
  title: A GET gets an event stream or 405
  fix: Answer with 405 if the server offers no stream.
  caught-by: [get-returns-json, get-returns-404]
  watch:
    of: [get-stream]
    expect: {http: {$any: [{status: 405}, {status: 200, type: text/event-stream}]}}
  otherwise: the server sent no headers for the GET

- id: http/no-response-on-get
  title: No response is sent on the GET stream
  fix: Send each response on the POST of its request.
  caught-by: [responds-on-get]
  rule: no-response-on-get
  otherwise: the server offers no GET stream

- id: http/progress-keeps-to-its-request
  title: Progress of a running request is sent on that request's stream
  fix: Answer the POST with an event stream, and send its progress there.
  caught-by: [progress-goes-to-get]
  rule: progress-on-own-stream
  otherwise: no tool reported progress

- id: http/no-broadcast
  title: No message is sent on two streams
  fix: Pick one stream for each message.
  caught-by: [broadcasts]
  rule: each-message-on-one-stream

- id: http/event-ids-are-unique
  title: No event id is used twice in a session
  fix: Put the stream's name in each id.
  caught-by: [event-ids-restart]
  rule: event-ids-unique
  otherwise: the server does not number its events

- id: http/replay-keeps-to-its-stream
  title: A resumed stream replays no message of another stream
  fix: Store events by stream, and replay only the one that the id names.
  caught-by: [replays-other-streams]
  connection: own
  steps:
    - {request: "${probe}", id: 71}
    - {do: resume-stream, expect: {replies: {$each: {id: {$any: [71, null, {$absent: true}]}}}}}

- id: http/stream-is-primed
  title: A stream with event ids opens with an empty event
  fix: Send an id with empty data as the stream opens.
  caught-by: [streams-are-not-primed]
  watch:
    of: [list, call, read, prompt]
    where: {http: {events: {$contains: {id: {$type: string}}}}}
    expect: {http: {events: {$contains: {id: {$type: string}, data: {$any: ["", null]}}}}}
  otherwise: the server does not number its events

- id: http/early-close-has-retry
  title: A stream that is closed early sends a retry interval
  fix: Send a `retry` field before closing.
  caught-by: [closes-without-retry]
  watch: {at: http, forbid: {resumed: true, events: {$each: {retry: null}}}}

- id: http/session-id-characters
  title: The session id is visible ASCII
  fix: Use a UUID, or hexadecimal or Base64 text.
  caught-by: [session-id-has-a-space]
  watch: {of: [hello], at: http.headers.mcp-session-id, expect: {$regex: "^[!-~]+$"}}
  otherwise: &no-sessions the server uses no sessions

- id: http/session-id-is-random
  title: Session ids are long, and not similar to each other
  fix: Use a random UUID.
  caught-by: [session-id-is-a-counter]
  rule: session-ids-unguessable
  otherwise: *no-sessions

- id: http/delete-ends-or-405
  title: A DELETE succeeds or gets 405
  fix: End the session, or answer with 405.
  caught-by: [delete-gets-500]
  applies: {variables: [session]}
  connection: own
  steps:
    - {http: DELETE, expect: {http: {status: {$any: [{$min: 200, $max: 299}, 405]}}}}

- id: http/ended-session-gets-404
  title: A request in a deleted session gets 404
  fix: Answer a session id that is not known with 404.
  caught-by: [ended-session-gets-400, ended-session-gets-403, delete-does-nothing]
  applies: {variables: [session]}
  connection: own
  steps:
    - {http: DELETE, given: {http: {status: {$max: 299}}}}
    - {request: "${probe}", expect: {http: {status: 404}}}
    - {http: GET, expect: {http: {status: {$any: [404, 405]}}}}
  otherwise: the server does not let clients end sessions

- id: http/unknown-session-gets-404
  title: A request in an unknown session gets 404
  fix: Answer a session id that is not known with 404.
  caught-by: [serves-unknown-sessions]
  needs: [http/ended-session-gets-404]
  steps:
    - {request: "${probe}", headers: {mcp-session-id: "${session.unknown}"}, expect: {http: {status: 404}}}

- id: http/missing-session-gets-400
  title: A request with no session id gets 400
  fix: Answer with 400 when the header is missing.
  caught-by: [missing-session-gets-404]
  applies: {variables: [session]}
  steps:
    - {request: "${list}", headers: {mcp-session-id: $absent}, given: {succeeded: false}, expect: {http: {status: 400}}}
  otherwise: the server does not need its session id

- id: http/session-is-required
  title: A request with no session id is not served
  fix: Answer with 400, or issue no session ids.
  caught-by: [serves-without-session]
  applies: {variables: [session]}
  steps:
    - {request: "${list}", headers: {mcp-session-id: $absent}, expect: {succeeded: false}}

- id: http/unsupported-version-header
  title: An unsupported version header gets 400
  fix: Check the header against the supported versions.
  caught-by: [ignores-version-header]
  steps:
    - {request: "${probe}", headers: {mcp-protocol-version: "1999-01-01"}, expect: {http: {status: 400}}}
    - {request: "${probe}", headers: {mcp-protocol-version: not-a-version}, expect: {http: {status: 400}}}

- id: http/unsupported-version-gets-no-stream
  title: A GET with an unsupported version header opens no stream
  fix: Check the header before routing by method.
  caught-by: [get-ignores-version-header]
  needs: [http/unsupported-version-header]
  connection: own
  steps:
    - {http: GET, headers: {mcp-protocol-version: "1999-01-01"}, expect: {http: {status: {$min: 400}}}}

- id: http/missing-version-header
  title: A request with no version header is served
  fix: Fall back to the session's version.
  caught-by: [requires-version-header]
  steps:
    - {request: "${probe}", headers: {mcp-protocol-version: $absent}, expect: {succeeded: true}}

- id: http/unknown-method-status
  title: An unknown method gets 404
  fix: Map -32601 to 404.
  caught-by: [unknown-method-gets-200]
  watch: {of: [jsonrpc/unknown-method], expect: {http: {status: 404}}}

- id: http/stateless-initialize-status
  title: A stateless initialize that is refused as an unknown method gets 404
  fix: Determine the era from `_meta` before routing by method.
  caught-by: [stateless-initialize-gets-200]
  needs: [http/unknown-method-status]
  connection: fresh
  steps:
    - {request: initialize, given: {error: {code: -32601}}, expect: {http: {status: 404}}}
  otherwise: the server answers it in another way

- id: http/unsupported-version-status
  title: An unsupported version gets 400
  fix: Map -32022 to 400.
  caught-by: [unknown-version-gets-200]
  watch: {of: [versioning/unknown-version], expect: {http: {status: 400}}}

- id: http/missing-field-status
  title: A missing _meta field gets 400
  fix: Answer a request that lacks a required field with 400.
  caught-by: [missing-field-gets-200]
  watch: {of: [stateless/missing-version, stateless/missing-capabilities], expect: {http: {status: 400}}}

- id: http/missing-capability-status
  title: A missing capability gets 400
  fix: Map -32021 to 400.
  caught-by: [missing-capability-gets-200]
  watch: {where: {error: {code: -32021}, notifications: []}, expect: {http: {status: 400}}}
  otherwise: no read-only tool fails without a capability

- id: http/method-header-mismatch
  title: An Mcp-Method that differs from the body is refused
  fix: Compare the header with `method`.
  caught-by: [ignores-method-header]
  steps:
    - {request: "${probe}", headers: {mcp-method: prompts/list}, expect: &refused {refused: true}}

- id: http/header-mismatch-status
  title: The refusal of a mismatched header has the status 400
  fix: Map -32020 to 400.
  caught-by: [mismatch-gets-200]
  watch: {of: [http/method-header-mismatch], expect: {http: {status: 400}}}

- id: http/header-mismatch-code
  title: The refusal of a mismatched header has the code -32020
  fix: Use HeaderMismatch, which is -32020.
  caught-by: [mismatch-has-draft-code]
  watch: {of: [http/method-header-mismatch], expect: {error: {code: -32020}}}

- id: http/method-header-missing
  title: A request with no Mcp-Method is refused
  fix: Require the header.
  caught-by: [method-header-is-optional]
  needs: &mismatch [http/method-header-mismatch, http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - {request: "${probe}", headers: {mcp-method: $absent}, expect: &header-error {error: {code: -32020}, http: {status: 400}}}

- id: http/method-header-is-case-sensitive
  title: An Mcp-Method in another letter case is refused
  fix: Compare header values exactly.
  caught-by: [method-header-ignores-case]
  needs: *mismatch
  steps:
    - {request: server/discover, headers: {mcp-method: SERVER/DISCOVER}, expect: *refused}

- id: http/version-header-mismatch
  title: A version header that differs from the body is refused
  fix: Compare the header with the version in `_meta`.
  caught-by: [ignores-version-mismatch]
  needs: [http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - request: "${probe}"
      params: {_meta: {io.modelcontextprotocol/protocolVersion: "2025-11-25"}}
      expect: {error: {code: {$any: [-32020, -32022]}}, http: {status: 400}}
    - {request: "${probe}", headers: {mcp-protocol-version: "2025-11-25"}, expect: {http: {status: 400}}}

- id: http/version-header-missing
  title: A stateless request with no version header is refused
  fix: Require the header.
  caught-by: [version-header-is-optional]
  needs: [discovery/is-answered]
  steps:
    - {request: server/discover, headers: {mcp-protocol-version: $absent}, expect: *refused}

- id: http/name-header-mismatch
  title: An Mcp-Name that differs from the body is refused
  fix: Compare the header with `params.name` or `params.uri`.
  caught-by: [ignores-name-header]
  needs: [http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - {call: "${tool.name}", arguments: "${tool.arguments}", headers: &other-name {mcp-name: "${missing}"}, optional: true, expect: *header-error}
    - {request: prompts/get, params: "${prompt}", headers: *other-name, optional: true, expect: *header-error}
    - {request: resources/read, params: "${resource}", headers: *other-name, optional: true, expect: *header-error}

- id: http/name-header-missing
  title: A request with no Mcp-Name is refused
  fix: Require the header on calls, prompts and reads.
  caught-by: [name-header-is-optional]
  needs: [http/name-header-mismatch, http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - {request: tools/call, params: "${tool}", headers: &no-name {mcp-name: $absent}, optional: true, expect: *header-error}
    - {request: prompts/get, params: "${prompt}", headers: *no-name, optional: true, expect: *header-error}
    - {request: resources/read, params: "${resource}", headers: *no-name, optional: true, expect: *header-error}

- id: http/refusal-echoes-id
  title: An HTTP error for a well-formed request has its id
  fix: Copy the id into the error body.
  caught-by: [refusals-have-null-id]
  watch: {of: [jsonrpc/unknown-method, versioning/unknown-version, http/method-header-mismatch], where: {error: {}}, expect: {echoes-id: true}}

- id: http/encoded-name-is-decoded
  title: An Mcp-Name in Base64 is accepted
  fix: Decode the value before comparing it.
  caught-by: [compares-name-undecoded]
  steps:
    - {request: tools/call, params: "${tool}", headers: {mcp-name: "${encoded.tool}"}, optional: true, expect: &served {refused: false}}
    - {request: prompts/get, params: "${prompt}", headers: {mcp-name: "${encoded.prompt}"}, optional: true, expect: *served}
    - {request: resources/read, params: "${resource}", headers: {mcp-name: "${encoded.resource}"}, optional: true, expect: *served}

- id: http/bad-encoding-is-refused
  title: An Mcp-Name in invalid Base64 is refused
  fix: Treat a decoding error as a mismatch.
  caught-by: [skips-undecodable-name]
  needs: [http/name-header-mismatch, http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - {request: "${named.method}", params: "${named.params}", headers: {mcp-name: "=?base64?%%%?="}, expect: *header-error}

- id: http/encoded-parameter-is-decoded
  title: An Mcp-Param header in Base64 is accepted
  fix: Decode the value before comparing it.
  caught-by: [compares-parameter-undecoded]
  steps:
    - call: "${header-tool.name}"
      arguments: "${header-tool.arguments}"
      headers: {"${header-tool.header}": "${header-tool.encoded}"}
      expect: {$not: {error: {code: -32020}}}

- id: http/parameter-header-mismatch
  title: An Mcp-Param header that differs from its argument is refused
  fix: Compare each annotated argument with its header.
  caught-by: [ignores-parameter-header]
  needs: [http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - call: "${header-tool.name}"
      arguments: "${header-tool.arguments}"
      headers: {"${header-tool.header}": "987654"}
      expect: *header-error

- id: http/parameter-header-missing
  title: An argument without its Mcp-Param header is refused
  fix: Require the header whenever the argument has a value.
  caught-by: [parameter-header-is-optional]
  needs: [http/parameter-header-mismatch, http/header-mismatch-status, http/header-mismatch-code]
  steps:
    - call: "${header-tool.name}"
      arguments: "${header-tool.arguments}"
      headers: {"${header-tool.header}": $absent}
      expect: *header-error

- id: http/proper-headers-are-accepted
  title: A request with the right headers gets no mismatch error
  fix: Expect no header for an argument that is absent or null.
  caught-by: [expects-every-parameter-header]
  watch: {of: [call, call-full, call-boundary, read, prompt], forbid: {error: {code: -32020}}}

- id: http/unknown-parameter-header
  title: An Mcp-Param header that the server does not know is ignored
  fix: Check only the headers that the tool's schema names.
  caught-by: [rejects-unknown-parameter-header]
  steps:
    - {request: "${named.method}", params: "${named.params}", headers: {mcp-param-mcproof: "1"}, expect: {refused: false}}

- id: http/stream-keeps-to-its-request
  title: No change notification is sent on an ordinary request's stream
  fix: Send changes on subscriptions/listen streams only.
  caught-by: [changes-ride-on-calls]
  watch:
    each: notice
    forbid: {method: {$any: [{$contains: list_changed}, notifications/resources/updated]}, stream: {$not: subscriptions/listen}}

- id: http/stream-disables-buffering
  title: "Each event stream has X-Accel-Buffering: no"
  fix: Add the header to every event stream.
  caught-by: [streams-may-be-buffered]
  watch: {where: {http: {type: text/event-stream}}, expect: {http: {headers: {x-accel-buffering: "no"}}}}
  otherwise: the server sent no event stream

- id: http/no-session-is-minted
  title: No stateless response has a session id
  fix: Set Mcp-Session-Id only in answer to initialize.
  caught-by: [mints-stateless-sessions]
  watch: {at: http.headers, expect: {mcp-session-id: {$absent: true}}}

- id: http/old-headers-are-ignored
  title: A stateless request with a session id and an event id is served
  fix: Ignore both headers.
  caught-by: [stateless-checks-sessions]
  applies: {variables: [no-listed-legacy]}
  needs: [versioning/initialize-error-names-versions]
  steps:
    - &only-stateless
      send: {jsonrpc: "2.0", id: 81, method: initialize, params: {protocolVersion: "2025-11-25", capabilities: {}, clientInfo: {name: mcproof, version: "1"}}}
      headers: {mcp-protocol-version: $absent, mcp-method: $absent}
      wait: reply
      given: {refused: true}
    - request: "${probe}"
      headers: {mcp-session-id: 0123456789abcdef, last-event-id: "1"}
      expect: {succeeded: true, http: {headers: {mcp-session-id: {$absent: true}}}}
  connection: fresh
  otherwise: &dual-era the server also supports a revision with a handshake

- id: http/get-and-delete-get-405
  title: A server with no sessions answers GET and DELETE with 405
  fix: Answer every method but POST with 405.
  caught-by: [stateless-get-gets-404]
  applies: {variables: [no-listed-legacy]}
  connection: fresh
  steps:
    - *only-stateless
    - {http: GET, expect: {http: {status: 405}}}
    - {http: DELETE, expect: {http: {status: 405}}}
  otherwise: *dual-era

- id: sse/endpoint-event-comes-first
  title: The first event is the endpoint, and contains a URI
  fix: Send the `endpoint` event as the stream opens.
  caught-by: [sse-greets-first, sse-endpoint-is-json]
  rule: endpoint-event-first

- id: sse/responses-come-on-the-stream
  title: Each response is sent on the event stream
  fix: Send it as a `message` event, and answer the POST with 202.
  caught-by: [sse-answers-in-the-post]
  rule: responses-on-the-stream

- id: sse/messages-are-message-events
  title: Messages are sent as message events
  fix: "Set `event: message`, or leave it out."
  caught-by: [sse-progress-has-own-type]
  rule: messages-are-message-events

- id: sse/events-hold-json-rpc
  title: Each message event contains a JSON-RPC message
  fix: Use comments to keep the stream alive.
  caught-by: [sse-sends-heartbeat-text]
  rule: only-messages

- id: sse/post-is-accepted
  title: A posted message gets a success status
  fix: Answer the POST with 202, and send the response on the stream.
  caught-by: [sse-initialized-gets-500]
  watch: {of: [hello, initialized, ping, list], expect: {http: {status: {$any: [{$min: 200, $max: 299}]}}}}
