# The JSON-RPC envelope, request ids, and responses to the server's requests.

- id: client-jsonrpc/version-field
  title: Each message has `"jsonrpc":"2.0"`
  fix: Add `jsonrpc` to every request, notification and response.
  caught-by: [omits-jsonrpc]
  watch: {each: message, expect: {jsonrpc: "2.0"}}

- id: client-jsonrpc/request-id-type
  title: A request's id is a string or an integer
  fix: Use a counter.
  caught-by: [null-request-id]
  watch: {each: message, where: {kind: request}, expect: {id: {$type: [string, integer]}}}

- id: client-jsonrpc/request-id-is-fresh
  title: No request id is used twice
  fix: Keep one counter for the whole connection.
  caught-by: [constant-request-id@legacy, twin-request-id@modern]
  watch: {each: message, where: {kind: request}, forbid: {is-id-reused: true, id: {$absent: false}}}

- id: client-jsonrpc/notification-has-no-id
  title: A notification has no id
  fix: Omit `id`. Even `null` makes the message a request.
  caught-by: [notification-with-id]
  watch: {each: message, where: {method: {$regex: ^notifications/}}, expect: {id: {$absent: true}}}

- id: client-jsonrpc/params-are-an-object
  title: "`params` is an object or is omitted"
  fix: Omit `params` when there are no parameters. Do not send `null`.
  caught-by: [null-params]
  watch: {each: message, at: params, expect: {$type: object}}

- id: client-jsonrpc/params-shape
  title: Parameters have the members and types that the schema defines
  fix: Omit an optional member that has no value. Do not send `null`.
  caught-by: [null-arguments]
  needs: [client-jsonrpc/params-are-an-object]
  shape: ["*"]

- id: client-jsonrpc/meta-keys
  title: The keys of `_meta` are well formed
  fix: Use a name such as `com.example/trace`.
  caught-by: [bad-meta-key]
  shape: [meta-key]

- id: client-jsonrpc/result-or-error
  title: A response has a result or an error, and not both
  fix: Omit the unused member.
  caught-by: [result-and-error]
  watch:
    each: message
    where: {kind: response}
    expect:
      $any:
        - {result: {$type: object}, error: {$absent: true}}
        - {result: {$absent: true}, error: {$absent: false}}

- id: client-jsonrpc/error-shape
  title: An error has an integer code and a message
  fix: Send an object with `code` and `message`.
  caught-by: [error-is-text]
  watch:
    each: message
    where: {kind: response, result: {$absent: true}}
    expect: {error: {code: {$type: integer}, message: {$type: string}}}

- id: client-jsonrpc/responses-answer-requests
  title: Each response matches a pending request
  fix: Respond to each request once, with its id. Never respond to a notification.
  caught-by: [answers-notifications@legacy, answers-twice]
  watch:
    each: message
    # An error response to an unparsable message has no id.
    where: {kind: response, $not: {error: {}, id: {$any: [null, {$absent: true}]}}}
    forbid: {asked: {$absent: true}}

- id: client-jsonrpc/sends-no-responses
  title: A stateless client sends no responses
  fix: Send input in a retry's `inputResponses`.
  caught-by: [answers-notifications@modern]
  watch: {each: message, forbid: {kind: response}}

- id: client-ping/is-answered
  title: A ping returns a result
  fix: Respond to `ping` at any time, including while a call is in flight.
  caught-by: [refuses-ping]
  serve:
    scenario: tools_call
    tool: {name: add_numbers}
    steps: [{request: ping, expect: {result: {}}}]

- id: client-ping/result-is-empty
  title: The result of a ping is empty
  fix: Respond with `{}`.
  caught-by: [says-pong]
  watch:
    of: [client-ping/is-answered]
    expect: {result: {$any: [{$length: 0}, {$length: 1, _meta: {}}]}}

- id: client-jsonrpc/string-id-is-echoed
  title: A string id is returned as the same string
  fix: Return the id unchanged, including its type.
  caught-by: [makes-ids-numbers]
  needs: [client-ping/is-answered]
  serve:
    steps: [{request: ping, id: "42", expect: {id: "42"}}]

- id: client-jsonrpc/zero-id-is-answered
  title: A request with the id 0 is answered
  fix: Test whether `id` is present, not whether it is truthy.
  caught-by: [takes-zero-for-no-id]
  needs: [client-ping/is-answered]
  serve:
    steps: [{request: ping, id: 0, expect: {id: 0}}]

- id: client-jsonrpc/unknown-method-is-refused
  title: A request for an unknown method returns an error
  fix: Respond with error -32601.
  caught-by: [accepts-any-method]
  serve:
    steps: [{request: com.example/unknown, params: {}, expect: {error: {$absent: false}}}]

- id: client-jsonrpc/unknown-method-code
  title: The error code for an unknown method is -32601
  fix: Look the method up before decoding its parameters.
  caught-by: [wrong-code-for-unknown-method]
  watch: {of: [client-jsonrpc/unknown-method-is-refused], expect: {error: {code: -32601}}}

- id: client-jsonrpc/error-is-an-outcome
  title: An error response fails its call and leaves the connection open
  fix: Return the error to the caller.
  caught-by: [dies-at-an-error]
  serve:
    steps:
      - reply: {error: {code: 4711, message: Out of paper, data: [1, two]}}
      - {await: report, expect: {error: {$type: string}}}

- id: client-tolerance/unknown-notification
  title: An unknown notification is ignored
  fix: Drop a notification that has no handler.
  caught-by: [dies-at-unknown-notification]
  serve:
    steps:
      - {notify: notifications/com.example/unknown, params: {}}
      - reply: {}
      - {await: report, expect: {text: done}}

- id: client-tolerance/stray-response
  title: A response with an unknown id is ignored
  fix: Drop a response whose id is unknown.
  caught-by: [dies-at-stray-response]
  applies: {transports: [stdio, sse]}
  serve:
    steps:
      - send: {jsonrpc: "2.0", id: 987654, result: {}}
      - reply: {}
      - {await: report, expect: {text: done}}

- id: client-tolerance/unknown-result-fields
  title: Unknown members of a result are ignored
  fix: Ignore unknown members when decoding.
  caught-by: [rejects-unknown-result-fields]
  serve:
    steps:
      - reply: {result: {futureField: [1], _meta: {com.example/trace: {id: 7}}}}
      - {await: report, expect: {text: done}}

- id: client-tolerance/unknown-tool-fields
  title: Unknown members of a listed tool are ignored
  fix: Ignore unknown members when decoding.
  caught-by: [rejects-unknown-tool-fields]
  connection: own
  serve:
    scenario: tools_call
    on: tools/list
    steps:
      - reply:
          result:
            tools: [{name: add_numbers, inputSchema: {type: object, x-future: 1}, futureField: {a: null}}]
      - {await: tools/call, expect: {came: true}}

- id: client-tolerance/unknown-capabilities
  title: Unknown server capabilities are ignored
  fix: Ignore unknown members when decoding.
  caught-by: [rejects-unknown-capabilities]
  connection: own
  serve:
    scenario: tools_call
    on: opening
    hello: {capabilities: {futureCapability: {level: 2}, experimental: {com.example/thing: {}}}, futureField: 1}
    steps:
      - reply: {}
      - {await: tools/call, expect: {came: true}}
