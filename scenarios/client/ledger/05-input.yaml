# Elicitation, sampling and roots in both eras, and the `input_required` retries that carry them in the stateless era.

- id: forms-are-answered
  level: must
  section: elicitation
  revisions: 2025-06-18..
  rule: A client that declares elicitation responds with one of three actions, and treats a request without `mode` as a form.
  why: The tool that requested input cannot continue.
  checks: [client-elicitation/is-answered, client-elicitation/result-shape]

- id: answers-fit-their-form
  level: should
  section: elicitation
  revisions: 2025-06-18..
  rule: A client validates what the user entered against the requested schema.
  why: The server rejects it, and the user must start again.
  checks: [client-elicitation/content-fits-the-form]

- id: defaults-are-filled-in
  level: should
  section: elicitation
  revisions: 2025-11-25..
  rule: A client that supports defaults fills a form with them.
  why: The server receives no value for a field that has a default.
  checks: [client-elicitation/applies-defaults]

- id: undeclared-modes-are-refused
  level: must
  section: elicitation
  revisions: 2025-11-25
  rule: A client returns -32602 for a request in a mode that it has not declared.
  why: The server assumes that the user has seen the URL.
  checks: [client-elicitation/refuses-an-undeclared-mode]

- id: sampling-is-answered
  level: must
  section: sampling
  rule: A client that declares sampling responds with a role, content and the model's name.
  why: The tool that requested sampling cannot continue.
  checks: [client-sampling/is-answered, client-sampling/result-shape]

- id: roots-are-listed
  level: must
  section: roots
  rule: A client that declares roots lists them, each as a `file://` URI.
  why: The server cannot determine which directories it may use.
  checks: [client-roots/is-answered, client-roots/are-file-uris]

- id: missing-roots-have-their-code
  level: should
  section: roots
  revisions: legacy
  rule: A client without roots answers `roots/list` with -32601.
  why: Servers use this code to distinguish a missing feature from a failure.
  checks: [client-roots/undeclared-is-not-found]

- id: state-is-echoed
  level: must
  section: multi-round
  revisions: modern
  rule: A retry contains exactly the `requestState` of the preceding result, or none if that result had none.
  why: The server rejects a state that has changed.
  checks: [client-rounds/echoes-the-state, client-rounds/invents-no-state, client-rounds/follows-the-latest-state]

- id: retries-bring-the-input
  level: must
  section: multi-round
  revisions: modern
  rule: A retry repeats the first request, with a new id and a response to each input request.
  why: The server keeps no state between requests, so it must ask again or fail.
  checks:
    - client-rounds/answers-each-request
    - client-rounds/retry-has-a-new-id
    - client-rounds/retry-keeps-the-arguments
    - client-rounds/answers-shape

- id: rounds-stay-apart
  level: must
  section: multi-round
  revisions: modern
  rule: "`requestState` and `inputResponses` are sent only in the retry of the request that they belong to."
  why: One call would run with the consent that was given to another.
  checks: [client-rounds/state-stays-with-its-request]
