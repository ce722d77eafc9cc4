# JSON-RPC: envelopes, ids, errors, notifications and batches.

- id: jsonrpc/version-member
  title: "Every message has \"jsonrpc\": \"2.0\""
  fix: Add the member to every response and notification.
  caught-by: [omits-jsonrpc]
  watch: {each: message, expect: {jsonrpc: "2.0"}}

- id: jsonrpc/server-message-envelope
  title: The server's own messages have a method name, and an object or nothing for params
  fix: Leave params out when there are none.
  caught-by: [sends-array-params]
  watch:
    each: notice
    forbid: {$not: {method: {$type: string}, params: {$any: [{$absent: true}, {$type: object}]}}}

- id: jsonrpc/no-array-for-one-request
  title: A single request gets a single response object
  fix: Wrap responses in an array only for a batch.
  caught-by: [wraps-responses-in-arrays]
  rule: array-only-for-batch

- id: jsonrpc/result-or-error
  title: Each response has exactly one of result and error
  fix: Leave the unused member out; do not write it as null.
  caught-by: [adds-null-error]
  watch:
    each: message
    where: {method: {$absent: true}}
    expect: {$any: [{result: {$absent: false}, error: {$absent: true}}, {result: {$absent: true}, error: {$absent: false}}]}

- id: jsonrpc/result-is-an-object
  title: Each result is an object
  fix: Return {} when the result has no data.
  caught-by: [result-is-a-string]
  watch: {each: message, where: {result: {$absent: false}, error: {$absent: true}}, expect: {result: {$type: object}}}

- id: jsonrpc/error-code-is-an-integer
  title: Each error has an integer code
  fix: Send the code as a JSON number with no fraction.
  caught-by: [error-code-is-text]
  watch: {each: message, at: error, where: {$not: {$type: "null"}}, expect: {code: {$type: integer}}}

- id: jsonrpc/error-has-a-message
  title: Each error has a message that is a string
  fix: Always set `message`, and put details in `data`.
  caught-by: [error-lacks-message]
  watch: {each: message, at: error, where: {$type: object}, expect: {message: {$type: string}}}

- id: jsonrpc/no-undefined-reserved-code
  title: No error has a reserved code that is not defined
  fix: Use a standard code, or one outside -32768 to -32000.
  caught-by: [invents-a-reserved-code]
  watch:
    each: message
    at: error.code
    forbid: {$min: -32768, $max: -32100, $not: {$any: [-32700, -32600, -32601, -32602, -32603]}}

- id: jsonrpc/error-message-has-no-trace
  title: No error message contains a stack trace
  fix: Log the trace, and send a short message.
  caught-by: [leaks-a-stack-trace]
  watch: {each: message, at: error.message, forbid: {$any: [{$contains: "Traceback (most recent call last)"}, {$contains: "\n    at "}]}}

- id: jsonrpc/id-is-echoed
  title: Each response has the id of its request
  fix: Copy the id from the request, for errors too.
  caught-by: [numeric-ids-become-zero, errors-lose-their-id]
  rule: id-echoed

- id: jsonrpc/string-id
  title: A string id is returned unchanged
  fix: Keep the id as a JSON value, and do not parse it.
  caught-by: [word-ids-become-zero]
  needs: [jsonrpc/id-is-echoed]
  steps:
    - request: "${probe}"
      id: 3f1c9a52-7b1e-4c0d-9a67-5d2e8b4f6a10
      expect: {id: 3f1c9a52-7b1e-4c0d-9a67-5d2e8b4f6a10, succeeded: true}

- id: jsonrpc/numeric-string-id
  title: An id that is a string of digits stays a string
  fix: Keep the id as a JSON value, and do not parse it.
  caught-by: [digit-ids-become-numbers]
  needs: [jsonrpc/string-id]
  steps:
    - {request: "${probe}", id: "17", expect: {id: "17"}}

- id: jsonrpc/empty-string-id
  title: The empty string works as an id
  fix: Test whether the id is present, not whether it is truthy.
  caught-by: [empty-id-becomes-null]
  needs: [jsonrpc/string-id]
  steps:
    - {request: "${probe}", id: "", expect: {id: ""}}

- id: jsonrpc/non-ascii-id
  title: A non-ASCII id is returned unchanged
  fix: Read and write as UTF-8.
  caught-by: [mangles-non-ascii-id]
  needs: [jsonrpc/string-id, encoding/output-is-utf-8]
  steps:
    - {request: "${probe}", id: "é-世界-😀", expect: {id: "é-世界-😀"}}

- id: jsonrpc/zero-id
  title: Zero works as an id
  fix: Test whether the id is present, not whether it is truthy.
  caught-by: [zero-id-is-a-notification]
  needs: [jsonrpc/id-is-echoed]
  steps:
    - {request: "${probe}", id: 0, expect: {id: 0}}

- id: jsonrpc/negative-id
  title: A negative id is returned unchanged
  fix: Store the id in a signed type.
  caught-by: [ids-are-unsigned]
  needs: [jsonrpc/id-is-echoed]
  steps:
    - {request: "${probe}", id: -5, expect: {id: -5}}

- id: jsonrpc/large-id
  title: An id larger than 32 bits is returned unchanged
  fix: Store the id in 64 bits, or as it was written.
  caught-by: [ids-are-32-bit]
  needs: [jsonrpc/id-is-echoed]
  steps:
    - {request: "${probe}", id: 9007199254740991, expect: {id: 9007199254740991}}

- id: jsonrpc/ids-differ-by-type
  title: The ids 23 and "23" identify different requests
  fix: Key pending requests by the id's type as well as its text.
  caught-by: [ids-collide-across-types]
  needs: [jsonrpc/numeric-string-id, stdio/reads-joined-messages]
  applies: {transports: [stdio]}
  steps:
    - {request: "${probe}", id: 23, wait: later, expect: {id: 23, succeeded: true}}
    - {request: "${probe}", id: "23", wait: later, expect: {id: "23", succeeded: true}}

- id: jsonrpc/one-response
  title: No request is answered twice
  fix: Return after sending the response.
  caught-by: [answers-twice]
  rule: one-response

- id: jsonrpc/no-unsolicited-response
  title: No response is sent without a request
  fix: Send a response only for a message that has an id.
  caught-by: [answers-nobody, floods-null-id-errors]
  needs: [jsonrpc/id-is-echoed, jsonrpc/parse-error-has-no-id, stdio/only-newline-ends-a-message, stdio/long-line-is-one-message]
  rule: solicited

- id: jsonrpc/overlapping-requests
  title: Concurrent requests each get their own response
  fix: Keep no per-request state in shared variables.
  caught-by: [drops-overlapping-request]
  needs: [jsonrpc/id-is-echoed, jsonrpc/string-id, stdio/reads-joined-messages]
  steps:
    - {request: "${list}", id: overlap-1, wait: later, optional: true, expect: {id: overlap-1}}
    - {request: "${probe}", id: overlap-2, wait: later, expect: {id: overlap-2}}
    - {call: "${tool.name}", arguments: "${tool.arguments}", id: overlap-3, wait: later, optional: true, expect: {id: overlap-3}}
    - {request: "${probe}", id: overlap-4, wait: later, expect: {id: overlap-4}}

- id: jsonrpc/id-may-be-reused
  title: An id may be used again once it is answered
  fix: Forget an id when its response is sent.
  caught-by: [remembers-ids]
  applies: {revisions: modern}
  needs: [jsonrpc/string-id]
  steps:
    - {request: "${probe}", id: twice}
    - {request: "${probe}", id: twice, expect: {succeeded: true}}

- id: jsonrpc/params-may-be-omitted
  title: A request with no params is served
  fix: Treat missing params as empty.
  caught-by: [requires-params]
  applies: {revisions: legacy}
  steps:
    - {send: {jsonrpc: "2.0", id: 31, method: "${list}"}, wait: reply, expect: {succeeded: true}}

- id: jsonrpc/params-may-be-empty
  title: A request with empty params is served
  fix: Accept {} wherever params may be left out.
  caught-by: [rejects-empty-params]
  applies: {revisions: legacy}
  steps:
    - {request: "${probe}", params: {}, expect: {succeeded: true}}
    - {request: "${list}", params: {}, optional: true, expect: {succeeded: true}}

- id: prompts/arguments-may-be-omitted
  title: A prompt that needs no arguments works without `arguments`
  fix: Treat missing arguments as {}.
  caught-by: [prompt-requires-arguments]
  applies: {capability: prompts}
  steps:
    - {prompt: "${argumentless-prompt.name}", given: {succeeded: true}}
    - {request: prompts/get, params: {name: "${argumentless-prompt.name}"}, expect: {succeeded: true}}
  otherwise: the prompt fails with no arguments

- id: jsonrpc/unknown-method
  title: An unknown method returns an error
  fix: Add a default branch that answers with -32601.
  caught-by: [exits-on-unknown-method, serves-unknown-methods]
  steps:
    - {request: mcproof/no-such-method, expect: {refused: true}}

- id: jsonrpc/unknown-method-code
  title: The error for an unknown method has the code -32601
  fix: Use -32601 for a method that does not exist.
  caught-by: [wrong-unknown-method-code]
  watch: {of: [jsonrpc/unknown-method], expect: {error: {code: -32601}}}

- id: jsonrpc/error-keeps-string-id
  title: An error has the string id of its request
  fix: Copy the id on the error path too.
  caught-by: [errors-lose-string-ids]
  needs: [jsonrpc/string-id, jsonrpc/unknown-method]
  steps:
    - {request: mcproof/no-such-method, id: failing, given: {error: {}}, expect: {echoes-id: true}}
  otherwise: the server sent no JSON-RPC error

- id: jsonrpc/initialized-is-not-answered
  title: notifications/initialized gets no response
  fix: Send nothing for a message that has no id.
  caught-by: [acknowledges-initialized, initialized-is-unknown]
  applies: {revisions: legacy}
  watch: {of: [initialized], expect: {$any: [{replies: []}, {http: {status: {$min: 400}}}]}}

- id: jsonrpc/unknown-notification-is-ignored
  title: An unknown notification gets no response
  fix: Send nothing for a message that has no id, whatever its method.
  caught-by: [answers-unknown-notifications]
  needs: [jsonrpc/initialized-is-not-answered]
  steps:
    - notify: notifications/mcproof/no-such-event
      params: "${params}"
      expect: &unanswered {$any: [{replies: []}, {http: {status: {$min: 400}}}]}

- id: jsonrpc/request-method-as-notification
  title: A request method sent without an id gets no response
  fix: Decide whether to answer by the id, not by the method.
  caught-by: [answers-by-method]
  needs: [jsonrpc/unknown-notification-is-ignored, stdio/reads-joined-messages]
  connection: capable
  steps:
    - {notify: "${probe}", params: "${params}", expect: *unanswered}

- id: jsonrpc/roots-change-is-not-answered
  title: A roots change notification gets no response
  fix: Ignore the notification if the server has no use for roots.
  caught-by: [answers-roots-change]
  applies: {revisions: legacy}
  needs: [jsonrpc/unknown-notification-is-ignored, stdio/reads-joined-messages]
  connection: capable
  steps:
    - {notify: notifications/roots/list_changed, expect: *unanswered}

- id: jsonrpc/notifications-have-no-id
  title: The server's notifications have no id
  fix: Leave the member out; do not write it as null.
  caught-by: [notifications-have-null-id]
  watch: {each: notice, forbid: {method: {$contains: notifications/}, id: {$absent: false}}}

- id: jsonrpc/server-request-id-type
  title: The server's requests have a string or integer id
  fix: Number the server's requests with a counter.
  caught-by: [pings-without-id]
  watch:
    each: notice
    forbid:
      method: {$any: [ping, roots/list, sampling/createMessage, elicitation/create]}
      id: {$not: {$type: [string, integer]}}

- id: jsonrpc/server-request-ids-unique
  title: The server uses each request id once
  fix: Number the server's requests with a counter.
  caught-by: [reuses-request-ids]
  rule: request-ids-unique

- id: batch/requests-are-answered
  title: Each request of a batch is answered
  fix: Handle each member of the array, or stop offering 2025-03-26.
  caught-by: [refuses-batches]
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", id: 41, method: "${probe}"}, {jsonrpc: "2.0", id: 42, method: "${probe}"}]
      expect: {replies: {$all: [{$contains: {id: 41, result: {}}}, {$contains: {id: 42, result: {}}}]}}

- id: batch/notifications-are-not-answered
  title: A notification in a batch gets no response
  fix: Leave notifications out of the array of responses.
  caught-by: [answers-batched-notifications]
  needs: [batch/requests-are-answered, jsonrpc/unknown-notification-is-ignored]
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", method: notifications/mcproof/no-such-event}, {jsonrpc: "2.0", id: 43, method: "${probe}"}]
      expect: {replies: [{id: 43}]}

- id: batch/only-notifications
  title: A batch of notifications gets no response
  fix: Send nothing, and not an empty array.
  caught-by: [answers-notification-batch]
  needs: [batch/notifications-are-not-answered]
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", method: notifications/mcproof/no-such-event}]
      expect: *unanswered

- id: batch/errors-stay-with-their-request
  title: One failing request does not fail the rest of its batch
  fix: Handle each member of the batch separately.
  caught-by: [fails-whole-batch]
  needs: [batch/requests-are-answered, jsonrpc/unknown-method]
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", id: 44, method: mcproof/no-such-method}, {jsonrpc: "2.0", id: 45, method: "${probe}"}]
      expect: {replies: {$all: [{$contains: {id: 44, error: {}}}, {$contains: {id: 45, result: {}}}]}}

- id: batch/empty
  title: An empty batch returns an error
  fix: Answer it with -32600.
  caught-by: [ignores-empty-batch]
  needs: [batch/requests-are-answered]
  connection: disruptive
  steps:
    - {send: [], expect: {refused: true}}

- id: batch/invalid-member
  title: A valid request is answered even if its batch has an invalid member
  fix: Validate each member of the batch separately.
  caught-by: [refuses-batch-with-bad-member]
  applies: {transports: [stdio]}
  needs: [batch/requests-are-answered]
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", id: 46, method: "${probe}"}, {note: not a message}]
      expect: {replies: {$contains: {id: 46, result: {}}}}

# An error with a null id can arrive late and be mistaken for a response to a later notification. So these two checks run
# after the batch checks, and the checks that notifications get no response run on `capable`, before any malformed message.
- id: jsonrpc/refuses-other-versions
  title: A request whose `jsonrpc` is not "2.0" is not served
  fix: Check that `jsonrpc` is exactly "2.0".
  caught-by: [serves-json-rpc-1]
  connection: disruptive
  needs: [jsonrpc/survives-invalid-request]
  steps:
    - send: {jsonrpc: "1.0", id: old-version, method: "${probe}", params: "${params}"}
      expect: {succeeded: false}
    - send: {id: no-version, method: "${probe}", params: "${params}"}
      expect: {succeeded: false}

- id: jsonrpc/refuses-null-id
  title: A request with a null id is not served
  fix: Answer it with -32600.
  caught-by: [serves-null-id]
  connection: disruptive
  needs: [jsonrpc/survives-invalid-request]
  steps:
    - send: {jsonrpc: "2.0", id: null, method: "${probe}", params: "${params}"}
      expect: {succeeded: false}

- id: tolerance/unknown-meta-key
  title: A request with an unknown _meta key is served
  fix: Ignore the `_meta` keys that the server has no use for.
  caught-by: [rejects-unknown-meta, prompt-rejects-meta, read-rejects-meta, call-rejects-meta@legacy]
  steps:
    - {request: "${probe}", params: {_meta: &tags {com.example/trace: {id: 1}}}, expect: {succeeded: true}}
    - {request: "${list}", params: {_meta: *tags}, optional: true, expect: {succeeded: true}}
    - {call: "${tool.name}", arguments: "${tool.arguments}", params: {_meta: *tags}, optional: true, expect: {refused: false}}
    - {prompt: "${prompt.name}", arguments: "${prompt.arguments}", params: {_meta: *tags}, optional: true, expect: {refused: false}}
    - {read: "${resource.uri}", params: {_meta: *tags}, optional: true, expect: {refused: false}}

- id: tolerance/unknown-parameter
  title: A request with an unknown parameter is served
  fix: Do not deny unknown fields when decoding params.
  caught-by: [rejects-unknown-params, read-rejects-unknown-params]
  steps:
    - {request: "${probe}", params: &extra {futureField: true}, expect: {succeeded: true}}
    - {request: "${list}", params: *extra, optional: true, expect: {succeeded: true}}
    - {call: "${tool.name}", arguments: "${tool.arguments}", params: *extra, optional: true, expect: {refused: false}}
    - {prompt: "${prompt.name}", arguments: "${prompt.arguments}", params: *extra, optional: true, expect: {refused: false}}
    - {read: "${resource.uri}", params: *extra, optional: true, expect: {refused: false}}

- id: tolerance/progress-token
  title: A request with a progress token is served
  fix: Accept the token on any request; sending progress is optional.
  caught-by: [rejects-progress-token, prompt-rejects-progress-token, call-rejects-progress-token]
  steps:
    - {request: "${list}", params: {_meta: {progressToken: 0}}, expect: {succeeded: true}}
    - {call: "${tool.name}", arguments: "${tool.arguments}", params: {_meta: {progressToken: of-call}}, optional: true, expect: {refused: false}}
    - {prompt: "${prompt.name}", arguments: "${prompt.arguments}", params: {_meta: {progressToken: of-prompt}}, optional: true, expect: {refused: false}}
    - {read: "${resource.uri}", params: {_meta: {progressToken: of-read}}, optional: true, expect: {refused: false}}

- id: tolerance/completion-extras
  title: A completion request with _meta and an unknown parameter is still served
  fix: Accept `_meta` on every method, and do not deny unknown fields when decoding params.
  caught-by: [completion-rejects-meta]
  applies: {capability: completions, revisions: 2025-03-26..}
  needs: [tolerance/unknown-meta-key, tolerance/unknown-parameter]
  steps:
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: &typed {name: "${completable.argument}", value: ""}}
      given: {succeeded: true}
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: *typed, futureField: true, _meta: *tags}
      expect: {succeeded: true}
  otherwise: the server does not complete that argument

- id: tolerance/unknown-capability
  title: A request that declares unknown capabilities is served
  fix: Ignore capabilities and extensions that the server does not know.
  caught-by: [rejects-unknown-capability]
  applies: {revisions: modern}
  steps:
    - request: "${probe}"
      params:
        _meta:
          io.modelcontextprotocol/clientCapabilities: {futureFeature: {}, extensions: {com.example/future: {level: 2}}}
      expect: {succeeded: true}

- id: tolerance/initialize-extras
  title: An initialize with a string id, and with newer and unknown fields, is served
  fix: Ignore what the server does not know, and accept any id.
  caught-by: [initialize-needs-numeric-id, initialize-rejects-client-icons]
  applies: {revisions: legacy}
  connection: fresh
  steps:
    - request: initialize
      id: 9d2f6c1e-0b7a-4e35-8c44-1a6e5f3b7d20
      params:
        protocolVersion: "${revision}"
        capabilities:
          roots: {}
          sampling: {context: {}, tools: {}}
          tasks: {list: {}, cancel: {}, requests: {sampling: {createMessage: {}}, elicitation: {create: {}}}}
          extensions: {com.example/future: {levels: [basic]}}
          experimental: {com.example/future: {}}
          futureFeature: {}
        clientInfo:
          name: mcproof
          version: "1"
          title: MCP conformance harness
          description: Checks a server against the specification.
          websiteUrl: https://example.com
          icons: [{src: "https://example.com/icon.png", mimeType: image/png, sizes: [48x48], theme: light}]
          futureField: true
        _meta: {}
        futureField: true
      expect: {result: {}}

- id: meta/is-an-object
  title: Each _meta is an object
  fix: Leave `_meta` out when it is empty; do not write it as null.
  caught-by: [meta-is-null]
  shape: [Result._meta, Tagged._meta, NotificationParams._meta, NotificationMeta.*]

- id: meta/key-names
  title: Each _meta key is well formed
  fix: Use keys of the form `com.example/name`.
  caught-by: [meta-key-has-spaces]
  applies: {revisions: 2025-06-18..}
  shape: [meta-key]

- id: meta/no-reserved-prefix
  title: No _meta key uses a reserved prefix
  fix: Use your own domain, reversed, as the prefix.
  caught-by: [meta-key-is-reserved]
  rule: no-reserved-prefix
  otherwise: nothing had `_meta`
