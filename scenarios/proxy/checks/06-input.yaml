# Input that a server requests from the client: as a server-to-client request, or in the stateless era as `input_required`.

- id: proxy-input/elicitation
  title: An elicitation request reaches the client, and the response reaches the server
  fix: Relay the server's requests on every path, or do not declare the capability to the server.
  applies: &eliciting {revisions: 2025-06-18..}
  needs: &base [proxy-calls/round-trip]
  caught-by: [drops-elicitations@legacy, drops-input-responses]
  steps:
    - front: {call: relay}
    - back: &question
        ask: elicitation/create
        params: {message: "Which shelf? ${mark}", requestedSchema: {type: object, properties: {shelf: {type: string}}}}
      expect: &asked {params: {message: {$contains: "Which shelf?"}}}
    - front: &answer {result: {action: accept, content: {shelf: B12}}, keeps: [result]}
    - back: &done {result: {content: [{type: text, text: done}]}, keeps: [result.content]}

- id: proxy-input/keeps-the-form
  title: A form reaches the client with all its constraints
  fix: Relay `requestedSchema` as it is, and do not rebuild it from types.
  applies: *eliciting
  needs: &elicitation [proxy-input/elicitation]
  caught-by: [simplifies-forms]
  steps:
    - front: {call: relay}
    - back:
        ask: elicitation/create
        params:
          message: How many?
          requestedSchema:
            type: object
            properties:
              count: {type: integer, title: Count, minimum: 1, maximum: 99}
              mail: {type: string, format: email, description: For the receipt}
              unit: {type: string, enum: [piece, box]}
            required: [count]
        keeps: [params.requestedSchema]

- id: proxy-input/keeps-a-refusal
  title: A declined elicitation reaches the server as `decline`
  fix: Relay `action` as it is.
  applies: *eliciting
  needs: *elicitation
  caught-by: [turns-refusals-into-cancels]
  steps:
    - front: {call: relay}
    - back: *question
    - front: {result: {action: decline}, keeps: [result]}

- id: proxy-input/keeps-request-state
  title: The server gets its `requestState` back unchanged
  fix: Treat `requestState` as opaque. If you wrap it, unwrap it in the retry.
  applies: {revisions: modern}
  needs: *elicitation
  caught-by: [drops-request-state]
  steps:
    - front: {call: relay}
    - back: *question
    - front: {result: {action: decline}, equals: [requestState]}

- id: proxy-input/sampling
  title: A sampling request reaches the client complete, and its result reaches the server
  fix: Relay the request's `params` and the client's result as they are.
  needs: *base
  caught-by: [drops-system-prompts@legacy]
  steps:
    - front: {call: relay}
    - back:
        ask: sampling/createMessage
        params:
          messages: [{role: user, content: {type: text, text: Name a shelf.}}]
          systemPrompt: Be brief.
          maxTokens: 20
          temperature: 0.5
          stopSequences: [END]
          modelPreferences: {hints: [{name: small}], speedPriority: 0.75}
        keeps: [params.messages, params.systemPrompt, params.maxTokens, params.temperature, params.stopSequences, params.modelPreferences]
    - front: {result: {role: assistant, content: {type: text, text: B12}, model: small-1, stopReason: endTurn}, keeps: [result]}

- id: proxy-input/roots
  title: The server gets the client's roots
  fix: Relay roots/list to the client, or do not declare `roots` to the server.
  needs: *base
  caught-by: [empties-roots@legacy]
  steps:
    - front: {call: relay}
    - {back: {do: ask-for-roots}, expect: {result: {roots: [{uri: "file:///stock", name: stock}]}}}

- id: proxy-input/error-returns
  title: A client's error response reaches the server that sent the request
  fix: Respond to the server's request with the client's error, so that the server does not wait forever.
  applies: {revisions: legacy}
  needs: [proxy-input/sampling]
  caught-by: [drops-errors-of-clients]
  steps:
    - front: {call: relay}
    - back: {ask: sampling/createMessage, params: {messages: [{role: user, content: {type: text, text: Go.}}], maxTokens: 5}}
    - {front: {error: {code: -1, message: The user said no.}}, expect: {error: {$type: object}}}

- id: proxy-input/elicitation-reaches-the-right-client
  title: With two clients' calls pending, an elicitation request reaches only the client whose call caused it
  fix: Associate each server request with the call that caused it, or give each client a separate connection.
  applies: {revisions: 2025-06-18.., transports: &shared [streamable-http, sse]}
  needs: [proxy-input/elicitation, proxy-ids/two-clients-one-id]
  caught-by: [asks-the-latest-caller@legacy]
  steps:
    - front: {call: relay, as: first}
    - front: {call: relay, as: second, client: 2}
    - {back: {<<: *question, of: first}, expect: *asked}
    - front: {<<: *answer, of: first}
    - {back: {<<: *question, of: second}, expect: *asked}

- id: proxy-input/sampling-reaches-the-right-client
  title: With two clients' calls pending, a sampling request reaches only the client whose call caused it
  fix: Associate each server request with the call that caused it, or give each client a separate connection.
  applies: {transports: *shared}
  needs: [proxy-input/sampling, proxy-ids/two-clients-one-id]
  caught-by: [asks-the-latest-caller@legacy]
  steps:
    - front: {call: relay, as: first}
    - front: {call: relay, as: second, client: 2}
    - back:
        ask: sampling/createMessage
        params: {messages: [{role: user, content: {type: text, text: For the first client.}}], maxTokens: 5}
        of: first
        keeps: [params.messages]

# With `connection: own`, the proxy is restarted with servers that support only the era that the client does not use.

- id: proxy-eras/result-for-a-stateless-client
  title: A legacy server's result gains `resultType`
  fix: "Add `resultType: complete` to each result that lacks it."
  applies: &modern {revisions: modern}
  connection: own
  caught-by: [adds-no-result-type]
  steps:
    - front: {call: relay}
    - {back: *done, expect: {result: {resultType: complete}}}

- id: proxy-eras/cache-hints-for-a-stateless-client
  title: A legacy server's resources/read result gains cache hints
  fix: "Add `ttlMs: 0` and `cacheScope: private`, which disable caching."
  applies: {revisions: modern, capability: resources}
  connection: own
  needs: &to-modern [proxy-eras/result-for-a-stateless-client]
  caught-by: [adds-no-cache-hints]
  steps:
    - front: {read: note}
    - back: {result: {contents: [{uri: "stock://files/note.txt", text: ok}]}}
      expect: {result: {ttlMs: {$min: 0}, cacheScope: {$any: [private, public]}}}

- id: proxy-eras/missing-resource-for-a-stateless-client
  title: A legacy server's error -32002 becomes -32602
  fix: Translate the code for a missing resource, which the stateless era forbids.
  applies: {revisions: modern, capability: resources}
  connection: own
  needs: *to-modern
  caught-by: [translates-no-error-codes]
  steps:
    - front: {read: broken}
    - {back: {error: {code: -32002, message: Resource not found}}, expect: {error: {code: -32602}}}

- id: proxy-eras/question-for-a-stateless-client
  title: A legacy server's request becomes `input_required`, and the retry answers it
  fix: Keep the call pending at the server, and resume it when the client retries.
  applies: *modern
  connection: own
  needs: *to-modern
  caught-by: [drops-elicitations@modern]
  steps: &dialogue
    - front: {call: relay}
    - {back: *question, expect: *asked}
    - front: *answer
    - back: *done

- id: proxy-eras/request-for-a-stateless-server
  title: A legacy client's call gains the `_meta` that a stateless server requires
  fix: Put the protocol version and the client's capabilities in `_meta` of every request.
  applies: &legacy {revisions: 2025-11-25}
  connection: own
  caught-by: [sends-no-capabilities]
  steps:
    - front: {call: relay}
      expect:
        params: {_meta: {io.modelcontextprotocol/protocolVersion: {$type: string}, io.modelcontextprotocol/clientCapabilities: {}}}
    - back: *done

- id: proxy-eras/question-for-a-client-with-a-handshake
  title: "`input_required` becomes a request to the client, and the response becomes a retry"
  fix: Request each input from the client, and resend the call with `inputResponses` and `requestState`.
  applies: *legacy
  connection: own
  needs: &to-legacy [proxy-eras/request-for-a-stateless-server]
  caught-by: [relays-input-required]
  steps: *dialogue

- id: proxy-eras/change-for-a-client-with-a-handshake
  title: A stateless server's change notifications reach a legacy client
  fix: Keep a subscriptions/listen request open at the server, or do not declare `listChanged`.
  applies: *legacy
  connection: own
  needs: *to-legacy
  caught-by: [never-listens]
  steps:
    - front: {subscribe: tools}
    - {back: {change: tools}, expect: {method: notifications/tools/list_changed}}
