# Input that a server requests from its client, through server requests or multi-round results.

- id: input/sampling-needs-capability
  title: Sampling is requested only from a client that declared it
  fix: Check the client's capabilities first.
  caught-by: [samples-any-client@modern, samples-any-legacy-client@legacy]
  watch: {each: input, forbid: {method: sampling/createMessage, client: {sampling: {$absent: true}}}}

- id: input/elicitation-needs-capability
  title: Elicitation is requested only from a client that declared it
  fix: Check the client's capabilities first.
  caught-by: [elicits-any-client@modern]
  watch: {each: input, forbid: {method: elicitation/create, client: {elicitation: {$absent: true}}}}

- id: input/roots-need-capability
  title: Roots are requested only from a client that declared them
  fix: Check the client's capabilities first.
  caught-by: [asks-any-client-for-roots@legacy]
  watch: {each: input, forbid: {method: roots/list, client: {roots: {$absent: true}}}}

- id: input/url-mode-needs-capability
  title: URL elicitation is requested only from a client that declared that mode
  fix: Look for `elicitation.url`; an empty capability means forms only.
  caught-by: [sends-urls-to-any-client@2025-11-25]
  applies: {revisions: 2025-11-25..}
  watch: {each: input, forbid: {params: {mode: url}, client: {elicitation: {url: {$absent: true}}}}}

- id: input/sampling-tools-need-capability
  title: Tools are offered in sampling only to a client that declared them
  fix: Look for `sampling.tools`.
  caught-by: [offers-tools-to-any-client@2025-11-25]
  applies: {revisions: 2025-11-25..}
  watch:
    each: input
    forbid:
      params: {$any: [{tools: {$absent: false}}, {toolChoice: {$absent: false}}]}
      client: {sampling: {tools: {$absent: true}}}

- id: input/context-needs-capability
  title: Server context is requested only from a client that declared it
  fix: Leave `includeContext` out.
  caught-by: [includes-all-context@2025-11-25]
  watch:
    each: input
    forbid: {params: {includeContext: {$any: [thisServer, allServers]}}, client: {sampling: {context: {$absent: true}}}}

- id: sampling/request-shape
  title: Each sampling request has valid messages and maxTokens
  fix: Set `maxTokens`, and give each message a role and a content block.
  caught-by: [sampling-lacks-max-tokens@legacy]
  shape: [CreateMessageParams.*, SamplingInput.*, SamplingMessage.*, SamplingContent, SamplingBlock, ModelPreferences.*, ModelHint.*, ToolChoice.*, ToolUseContent.*, ToolResultContent.*]
  otherwise: &no-sampling "no tool asked for sampling; --call-tool or a --hints file can name one that does"

- id: sampling/tool-uses-are-answered
  title: Each tool use has its result
  fix: Follow each tool use with one message that contains only the results.
  caught-by: [tool-use-has-no-result@2025-11-25]
  applies: {revisions: 2025-11-25..}
  rule: tool-uses-are-answered
  otherwise: *no-sampling

- id: elicitation/request-shape
  title: Each elicitation has a message, and a schema or a URL
  fix: Set `message`, and `requestedSchema` or `url`.
  caught-by: [elicitation-lacks-message@legacy]
  shape: [ElicitParams, ElicitationInput.*, FormParams.*, UrlParams.*, FormSchema.*]
  otherwise: &no-elicitation "no tool requested elicitation; --call-tool or a --hints file can name one that does"

- id: elicitation/form-is-flat
  title: Each form field is a primitive or a choice
  fix: Flatten nested objects into fields of their own.
  caught-by: [form-is-nested@legacy]
  shape: [FormField, Field.*, StringField.*, NumberField.*, BooleanField.*, EnumField.*, TitledEnumField.*, MultiField.*, PlainChoices.*, TitledChoices.*, Choice.*]
  otherwise: *no-elicitation

- id: elicitation/no-secrets-in-forms
  title: No form has a field for a credential
  fix: Use URL elicitation for secrets.
  caught-by: [form-asks-for-a-password@legacy]
  rule: form-asks-no-secret
  otherwise: *no-elicitation

- id: input/declining-is-handled
  title: A call ends when its request for input is declined
  fix: Handle `decline`, `cancel` and an error.
  caught-by: [exits-when-declined@2025-06-18..]
  watch: {of: [call-declining], must-answer: true, expect: {answered: true}}
  otherwise: &no-input "no read-only tool asks for input; `safe: true` in a --hints file marks a tool that may be called"

- id: multi-round/result-shape
  title: inputRequests is a map, and requestState a string
  fix: Key each request by a name, and serialize the state.
  caught-by: [request-state-is-an-object]
  shape: [InputRequiredResult.*]
  otherwise: *no-input

- id: multi-round/known-request-kinds
  title: Each input request is an elicitation, a sampling or a roots request
  fix: Ask only by elicitation/create, sampling/createMessage or roots/list.
  caught-by: [asks-by-an-unknown-method]
  shape: [InputRequest, RootsInput.*]
  otherwise: *no-input

- id: multi-round/has-requests-or-state
  title: Each interim result has requests or state
  fix: Add `inputRequests` or `requestState`.
  caught-by: [interim-result-is-empty]
  watch:
    at: result
    where: {resultType: input_required}
    expect: {$any: [{inputRequests: {$absent: false}}, {requestState: {$absent: false}}]}
  otherwise: *no-input

- id: multi-round/marked-as-interim
  title: A result that asks for input has the resultType input_required
  fix: Set `resultType` to `input_required`.
  caught-by: [interim-result-says-complete]
  watch: {at: result, where: {inputRequests: {$absent: false}, taskId: {$absent: true}}, expect: {resultType: input_required}}
  otherwise: *no-input

- id: multi-round/only-on-three-methods
  title: Only tools/call, prompts/get and resources/read ask for input
  fix: Answer every other method directly.
  caught-by: [completion-asks-for-input]
  watch:
    where: {request: {method: {$not: {$any: [tools/call, prompts/get, resources/read]}}}}
    forbid: {result: {resultType: input_required}}

- id: multi-round/retry-is-accepted
  title: A valid retry is not refused
  fix: Read `inputResponses` and `requestState` from the retry's params.
  caught-by: [refuses-retries]
  watch:
    of: [call-capable, fetch-capable]
    where: {request: {params: {inputResponses: {$absent: false}}}}
    forbid: {error: {code: {$any: [-32600, -32602, -32603]}}}
  otherwise: *no-input

- id: multi-round/capabilities-are-not-remembered
  title: A capability of an earlier request is not assumed
  fix: Read the capabilities from each request.
  caught-by: [remembers-capabilities]
  needs: [input/sampling-needs-capability, input/elicitation-needs-capability, input/roots-need-capability]
  connection: capable
  steps:
    - call: "${asking-tool.name}"
      arguments: "${asking-tool.arguments}"
      params: {_meta: {io.modelcontextprotocol/clientCapabilities: {}}}
      expect: {$not: {result: {inputRequests: {$min-length: 1}}}}

- id: multi-round/asks-again
  title: A retry without the input responses is asked for them again
  fix: Return another `input_required`, and not an error.
  caught-by: [missing-answer-is-an-error]
  connection: capable
  steps:
    - &ask {call: "${asking-tool.name}", arguments: "${asking-tool.arguments}", given: {result: {resultType: input_required}}}
    - {do: retry-without-answers, expect: {refused: false}}

- id: multi-round/ignores-extra-answers
  title: A retry with an extra input response is served
  fix: Read only the keys that were asked for.
  caught-by: [extra-answer-is-an-error]
  connection: capable
  steps:
    - *ask
    - {do: retry-with-extra-answer, expect: {refused: false}}

- id: multi-round/refuses-malformed-answers
  title: A retry with malformed input responses does not complete
  fix: Validate `inputResponses`.
  caught-by: [accepts-malformed-answers]
  connection: disruptive
  steps:
    - *ask
    - {do: retry-with-malformed-answers, expect: {$not: {succeeded: true, result: {resultType: complete}}}}

- id: multi-round/refuses-altered-state
  title: A retry with altered state does not complete
  fix: Protect `requestState` with an HMAC or AEAD.
  caught-by: [trusts-request-state]
  connection: disruptive
  steps:
    - *ask
    - {do: retry-with-altered-state, expect: {$not: {succeeded: true, result: {resultType: complete}}}}

- id: multi-round/missing-capability-code
  title: A call that fails because a capability is missing returns -32021
  fix: Use MissingRequiredClientCapabilityError.
  caught-by: [missing-capability-is-generic]
  rule: missing-capability-code
  otherwise: no read-only tool fails without a capability

- id: multi-round/missing-capability-is-named
  title: The error -32021 names the missing capability
  fix: Put it in `data.requiredCapabilities`, as an object.
  caught-by: [capability-error-lacks-data]
  watch: {each: message, at: error, where: {code: -32021}, expect: {data: {requiredCapabilities: {$type: object, $min-length: 1}}}}
  otherwise: no read-only tool fails without a capability

- id: multi-round/missing-capability-is-no-result
  title: A missing capability is not reported as an isError result
  fix: Answer with MissingRequiredClientCapabilityError.
  caught-by: [missing-capability-is-a-result]
  rule: missing-capability-is-no-result
  otherwise: no read-only tool fails without a capability

- id: elicitation/url-error-shape
  title: Each error -32042 lists URL elicitations
  fix: Put them in `data.elicitations`, each with its mode, id, message and url.
  caught-by: [url-error-lacks-elicitations]
  watch:
    each: message
    forbid:
      error:
        code: -32042
        $not: {data: {elicitations: {$min-length: 1, $each: {mode: url, elicitationId: &text {$type: string}, message: *text, url: *text}}}}

- id: messages/other-shapes
  title: Every other message matches the schema of its revision
  fix: Compare the message with the revision's schema.
  caught-by: [cancellation-reason-is-a-number@legacy]
  shape: ["*"]
