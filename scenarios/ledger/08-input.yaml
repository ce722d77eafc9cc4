# Input that a server requests from its client, through server requests or multi-round results.

- id: input-needs-the-capability
  level: {2024-11-05: should, 2025-06-18: must}
  section: operation
  rule: A server asks for sampling, elicitation or roots only if the client declared that capability.
  why: The client has no handler, so the call fails or hangs.
  checks:
    - input/sampling-needs-capability
    - input/elicitation-needs-capability
    - input/roots-need-capability
    - input/url-mode-needs-capability
    - input/sampling-tools-need-capability

- id: context-inclusion-is-avoided
  level: should
  section: sampling
  revisions: 2025-11-25..
  rule: "`includeContext` is `none` or left out, unless the client declared `sampling.context`."
  why: The other values are deprecated, and clients may ignore them.
  checks: [input/context-needs-capability]

- id: sampling-requests-have-their-shape
  level: must
  section: sampling
  rule: A sampling request has messages and `maxTokens`. Each tool use in it is followed by a message that contains its result, and only results.
  why: Model APIs refuse any other.
  checks: [sampling/request-shape, sampling/tool-uses-are-answered]

- id: elicitations-have-their-shape
  level: must
  section: elicitation
  revisions: 2025-06-18..
  rule: An elicitation has a message, and either a URL or a flat object schema whose fields are strings, numbers, booleans or choices.
  why: Hosts render the form from the schema, and can render nothing else.
  checks: [elicitation/request-shape, elicitation/form-is-flat]

- id: forms-ask-no-secrets
  level: must
  section: elicitation
  revisions: 2025-06-18..
  rule: A form does not ask for a password, a key or a payment detail.
  why: What is typed into a form passes through the host, and often the model.
  checks: [elicitation/no-secrets-in-forms]

- id: refusals-are-handled
  level: {2024-11-05: should, 2026-07-28: must}
  section: elicitation
  rule: A server handles a user who declines, and a client that returns an error for its request.
  why: Declining must not hang or end the session.
  checks: [input/declining-is-handled]

- id: interim-results-have-their-shape
  level: must
  section: multi-round
  revisions: modern
  rule: An `input_required` result has `inputRequests`, `requestState` or both. Each request in it is an elicitation, a sampling or a roots request.
  why: The client has nothing to retry with otherwise.
  checks:
    - multi-round/result-shape
    - multi-round/known-request-kinds
    - multi-round/has-requests-or-state
    - multi-round/marked-as-interim
    - multi-round/only-on-three-methods

- id: retries-are-served
  level: should
  section: multi-round
  revisions: modern
  rule: A retry with the input responses and the state is served. It is a SHOULD, since a server may reject the generated values in the responses.
  why: That is the only way in which a stateless client can give input.
  checks: [multi-round/retry-is-accepted]

- id: imperfect-retries-are-handled
  level: should
  section: multi-round
  revisions: modern
  rule: A server asks again for missing input responses, ignores those that it did not ask for, and refuses malformed ones.
  why: A client may answer only in part.
  checks: [multi-round/asks-again, multi-round/ignores-extra-answers, multi-round/refuses-malformed-answers]

- id: request-state-is-protected
  level: advice
  section: multi-round
  revisions: modern
  rule: State that affects access or logic is signed or encrypted, and altered state is refused. A client cannot tell whether the state affects either.
  why: The state passes through the client, which can change it.
  checks: [multi-round/refuses-altered-state]

- id: missing-capability-error
  level: must
  section: meta
  revisions: modern
  rule: A request that needs a capability which the client lacks returns the error -32021, with `data.requiredCapabilities`.
  why: The client can then declare it and retry, or tell the user why not.
  checks: [multi-round/missing-capability-code, multi-round/missing-capability-is-named]

- id: want-of-capability-is-no-tool-error
  level: advice
  section: meta
  revisions: modern
  rule: A tool that cannot run without a capability returns -32021, not `isError`. A client cannot be sure why a tool failed.
  why: The host can act on the error, and the model can do nothing with the result.
  checks: [multi-round/missing-capability-is-no-result]

- id: url-error-lists-elicitations
  level: must
  section: elicitation
  revisions: 2025-11-25
  rule: The error -32042 lists the URL elicitations that the request waits for.
  why: The client has no page to send the user to otherwise.
  checks: [elicitation/url-error-shape]

- id: other-messages-have-their-shape
  level: must
  section: schema
  rule: Every other message from the server has the fields that the revision's schema defines.
  why: Clients reject a message that they cannot decode.
  checks: [messages/other-shapes]
