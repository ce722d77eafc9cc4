# Elicitation, sampling and roots in both eras, and the `input_required` retries that carry them in the stateless era.

- id: client-elicitation/is-answered
  title: A client that declares elicitation responds to a form request without `mode`
  fix: Treat a request without `mode` as a form.
  caught-by: [needs-a-mode@legacy]
  applies: {capability: elicitation}
  otherwise: the client does not declare form mode
  serve:
    steps:
      - &has-forms {await: cue, given: {client: {elicitation: {$any: [{form: {}}, {url: {$absent: true}}]}}}}
      - request: elicitation/create
        params: &form
          message: Go ahead?
          requestedSchema: {type: object, properties: {confirmed: {type: boolean}}, required: [confirmed]}
        # The user may decline, but the client must not report the request as unsupported.
        expect: &supported {$not: {error: {code: {$any: [-32601, -32602]}}}}

- id: client-elicitation/result-shape
  title: The response's action is `accept`, `decline` or `cancel`
  fix: Use one of the three actions, and only flat values in `content`.
  caught-by: [says-reject@legacy]
  applies: {revisions: legacy}
  shape: [ElicitResult.*]

- id: client-elicitation/content-fits-the-form
  title: Accepted content matches the requested schema
  fix: Validate the user's input before sending it.
  caught-by: [answers-in-strings@legacy]
  otherwise: the client accepted no form
  watch:
    of: [client-elicitation/is-answered]
    where: {result: {action: accept}}
    expect: {result: {content: {confirmed: {$type: boolean}}}}

- id: client-elicitation/applies-defaults
  title: A form accepted without edits contains its default values
  fix: Fill in each field's `default` before showing the form.
  caught-by: [drops-defaults@legacy]
  applies: {capability: elicitation, revisions: 2025-11-25}
  otherwise: the client did not accept the form
  serve:
    scenario: elicitation-sep1034-client-defaults
    tool: {name: test_client_elicitation_defaults}
    steps:
      - *has-forms
      - request: elicitation/create
        params:
          message: Keep these settings?
          requestedSchema:
            type: object
            properties:
              city: {type: string, default: Oslo}
              seats: {type: integer, default: 2}
              ratio: {type: number, default: 0.75}
              size: {type: string, enum: [small, large], default: large}
              quiet: {type: boolean, default: true}
        given: {result: {action: accept}}
        expect: {result: {content: {city: Oslo, seats: 2, ratio: 0.75, size: large, quiet: true}}}

- id: client-elicitation/refuses-an-undeclared-mode
  title: A request in an undeclared mode returns -32602
  fix: Compare `mode` with the declared modes before calling the handler.
  caught-by: [accepts-any-mode]
  applies: {capability: elicitation}
  otherwise: the client declares URL mode
  serve:
    steps:
      - {await: cue, given: {client: {elicitation: {url: {$absent: true}}}}}
      - request: elicitation/create
        params: {mode: url, message: Sign in, url: "https://login.invalid/start", elicitationId: first}
        expect: {error: {code: -32602}}

- id: client-sampling/is-answered
  title: A client that declares sampling responds to sampling requests
  fix: Declare the capability only when a handler is set.
  caught-by: [declares-sampling-in-vain@legacy]
  applies: {capability: sampling}
  serve:
    steps:
      - request: sampling/createMessage
        params: {messages: [{role: user, content: {type: text, text: Say hello}}], maxTokens: 20}
        expect: *supported

- id: client-sampling/result-shape
  title: A sampled message has a role, content and the model's name
  fix: Send `role`, `content` and `model`.
  caught-by: [omits-the-model@legacy]
  applies: {revisions: legacy}
  shape: [CreateMessageResult.*]

- id: client-roots/is-answered
  title: A client that declares roots lists them
  fix: Declare the capability only when a handler is set.
  caught-by: [declares-roots-in-vain@legacy]
  applies: {capability: roots}
  serve:
    steps: [{request: roots/list, expect: {$any: [{result: {roots: {$type: array}}}, {error: {code: {$not: -32601}}}]}}]

- id: client-roots/are-file-uris
  title: Each root is a `file://` URI
  fix: Convert paths to URIs.
  caught-by: [root-is-a-url@legacy]
  otherwise: the client has no roots
  watch: {of: [client-roots/is-answered], at: result.roots.*, expect: {uri: {$regex: "^file://"}}}

- id: client-roots/undeclared-is-not-found
  title: A client that does not declare roots returns -32601 for `roots/list`
  fix: Respond with -32601, or declare the capability.
  caught-by: [lists-undeclared-roots]
  otherwise: the client declares roots
  connection: own
  serve:
    scenario: tools_call
    tool: {name: add_numbers}
    steps:
      - {await: cue, given: {client: {roots: {$absent: true}}}}
      - {request: roots/list, expect: {error: {code: -32601}}}

- id: client-roots/changes-are-declared
  title: A change of roots is announced only with `roots.listChanged`
  fix: Declare `listChanged`.
  caught-by: [announces-undeclared-changes]
  otherwise: the client announced no change of roots
  watch:
    each: message
    where: {method: notifications/roots/list_changed}
    expect: {client: {roots: {listChanged: true}}}

- id: client-rounds/echoes-the-state
  title: A retry contains `requestState` unchanged
  fix: Keep it as an opaque string.
  caught-by: [rewrites-the-state]
  otherwise: &no-retry the client did not retry, which is optional
  serve:
    scenario: sep-2322-client-request-state
    tool: {name: test_mrtr_echo_state}
    steps:
      - reply:
          result:
            resultType: input_required
            inputRequests: &confirm {confirm: {method: elicitation/create, params: *form}}
            requestState: &state '{"round": 1.0,  "who": "\u00e9"} '
      - {await: retry, given: {came: true}, expect: {params: {requestState: *state}}}

- id: client-rounds/answers-each-request
  title: A retry has a response under the key of each input request
  fix: Build `inputResponses` with the keys of `inputRequests`.
  caught-by: [retries-without-answers]
  watch:
    of: [client-rounds/echoes-the-state]
    expect: {params: {inputResponses: {confirm: {action: {$any: [accept, decline, cancel]}}}}}

- id: client-rounds/retry-has-a-new-id
  title: A retry has a new id
  fix: Send the retry as a new request.
  caught-by: [constant-request-id@modern]
  otherwise: *no-retry
  serve:
    steps:
      - reply: {result: {resultType: input_required, requestState: waiting}}
      - {await: retry, given: {came: true}, expect: {id: {$not: "${cue.id}"}}}

- id: client-rounds/retry-keeps-the-arguments
  title: A retry has the arguments of the first request
  fix: Copy the first request's parameters, and add `inputResponses`.
  caught-by: [retries-without-arguments]
  otherwise: *no-retry
  serve:
    tool: {inputSchema: {type: object, properties: {city: {type: string}}}}
    arguments: {city: Oslo}
    steps:
      - {await: cue, given: {params: {arguments: {}}}}
      - reply: {result: {resultType: input_required, requestState: waiting}}
      - {await: retry, given: {came: true}, expect: {params: {arguments: {$exact: "${cue.params.arguments}"}}}}

- id: client-rounds/invents-no-state
  title: A retry has no `requestState` if the result had none
  fix: Omit `requestState`.
  caught-by: [sends-an-empty-state]
  otherwise: *no-retry
  serve:
    scenario: sep-2322-client-request-state
    tool: {name: test_mrtr_no_state}
    steps:
      - reply: {result: {resultType: input_required, inputRequests: *confirm}}
      - {await: retry, given: {came: true}, expect: {params: {requestState: {$absent: true}}}}

- id: client-rounds/follows-the-latest-state
  title: Each retry contains the `requestState` of the latest result
  fix: Replace the state in every round.
  caught-by: [keeps-the-first-state]
  otherwise: *no-retry
  serve:
    on: prompts/get
    steps:
      - reply: {result: {resultType: input_required, requestState: first}}
      - {await: retry, given: {came: true}}
      - reply: {result: {resultType: input_required, requestState: second}}
      - {await: retry, given: {came: true}, expect: {params: {requestState: second}}}

- id: client-rounds/state-stays-with-its-request
  title: An unrelated request contains neither `requestState` nor `inputResponses`
  fix: Store both for each call, not for the connection.
  caught-by: [leaks-the-state]
  watch:
    each: message
    of: [sep-2322-client-request-state]
    where: {subject: test_mrtr_unrelated}
    expect: {params: {requestState: {$absent: true}, inputResponses: {$absent: true}}}

- id: client-rounds/answers-shape
  title: Each input response is an elicitation, sampling or roots result
  fix: Put the bare result under its key, with no JSON-RPC envelope.
  caught-by: [wraps-its-answers]
  otherwise: the client responded to no input request
  watch:
    each: message
    at: params.inputResponses.*
    expect:
      $any:
        - action: {$any: [accept, decline, cancel]}
        - {role: {$any: [user, assistant]}, content: {$type: [object, array]}, model: {$type: string}}
        - roots: {$each: {uri: {$type: string}}}
