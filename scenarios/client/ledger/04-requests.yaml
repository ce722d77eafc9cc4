# Requests that the client sends: pagination, tool results, progress and cancellation.

- id: pages-are-followed
  level: should
  section: pagination
  rule: A client supports paginated lists.
  why: The user sees only part of what the server offers.
  checks: [client-pagination/follows-the-cursor]

- id: cursors-are-opaque
  level: must
  section: pagination
  rule: A client does not parse, modify or construct cursors.
  why: The server rejects the cursor, or returns the wrong page.
  checks: [client-pagination/cursor-is-unchanged, client-pagination/invents-no-cursor]

- id: page-size-is-not-assumed
  level: {2024-11-05: should, 2025-03-26: must}
  section: pagination
  rule: A client assumes no page size, and treats only a missing cursor as the end of the list.
  why: A server that filters its pages may send an empty one.
  checks: [client-pagination/passes-an-empty-page]

- id: empty-cursor-is-a-cursor
  level: must
  section: pagination
  revisions: modern
  rule: An empty string is a valid cursor, and not the end of the list.
  why: The rest of the list is lost.
  checks: [client-pagination/empty-cursor]

- id: content-is-of-any-kind
  level: must
  section: tools
  rule: A tool's result may contain any content type of the revision.
  why: The call fails although the tool has run.
  checks: [client-tools/takes-each-kind-of-content]

- id: tool-errors-are-passed-on
  level: {2024-11-05: advice, 2025-11-25: should}
  section: tool-errors
  rule: A client passes a tool execution error to the model.
  why: The model treats a failure as a success.
  checks: [client-tools/failure-is-passed-on]

- id: structured-output-is-validated
  level: should
  section: tool-output
  revisions: 2025-06-18..
  rule: A client validates structured content against the tool's output schema.
  why: Code that relies on the schema receives data that violates it.
  checks: [client-tools/validates-structured-output]

- id: references-are-not-fetched
  level: must
  section: json-schema
  revisions: modern
  rule: A client does not automatically fetch a `$ref` that is a network URI.
  why: Any server could make the client send requests into the client's network.
  checks: [client-tools/fetches-no-reference]

- id: unknown-result-types-are-invalid
  level: must
  section: messages
  revisions: modern
  rule: A `resultType` that the client does not know makes the result invalid.
  why: An interim result would be treated as the final one.
  checks: [client-results/unknown-type-is-invalid]

- id: missing-result-type-is-complete
  level: advice
  section: messages
  revisions: modern
  rule: A missing `resultType` means `complete`. This is a MUST for results from legacy servers, and advisable for stateless ones.
  why: A stateless server that omits the member could not be used at all.
  checks: [client-results/missing-type-is-complete]

- id: progress-tokens-are-usable
  level: must
  section: progress
  rule: A progress token is a string or an integer, and unique among the requests in flight.
  why: Progress goes to the wrong call.
  checks: [client-progress/token-type, client-progress/token-is-unique]

- id: progress-is-any-number
  level: must
  section: progress
  rule: Progress and its total may be fractions, and the total may be missing.
  why: A call fails because of a notification about it.
  checks: [client-progress/takes-fractions]

- id: cancellation-is-signalled
  level: {2024-11-05: should, 2026-07-28: must}
  section: cancellation
  rule: "A client that cancels a request tells the server: by a notification, or on stateless HTTP by closing the stream."
  why: The server continues work whose result is not needed.
  checks: [client-cancellation/is-signalled]

- id: cancellations-name-own-requests
  level: must
  section: cancellation
  rule: A cancellation refers to a request that the client has sent.
  why: The server ignores it, or stops the wrong work.
  checks: [client-cancellation/names-a-request]

- id: initialize-is-not-cancelled
  level: must
  section: cancellation
  revisions: legacy
  rule: A client never cancels `initialize`.
  why: The server is left half initialized.
  checks: [client-cancellation/spares-initialize]

- id: late-responses-are-ignored
  level: should
  section: cancellation
  rule: A client ignores a response to a request that it has cancelled.
  why: A cancellation and the response are often in transit at the same time.
  checks: [client-cancellation/ignores-a-late-response]

- id: stray-cancellations-are-ignored
  level: should
  section: cancellation
  revisions: legacy
  rule: A client ignores a cancellation of a request that it does not know.
  why: A cancellation often arrives after the response has been sent.
  checks: [client-cancellation/ignores-an-unknown-id]
