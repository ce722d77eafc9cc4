# Client requirements that have no check, each with the reason.

- id: user-stays-in-control
  level: should
  section: tool-security
  rule: A client lets the user see and refuse tool calls, sampling, elicitation and the exposure of roots.
  unobservable: It happens in the user interface.

- id: asker-is-shown
  level: must
  section: elicitation
  revisions: 2025-11-25..
  rule: A client shows which server requests input, and lets the user review, decline or cancel.
  unobservable: It happens in the user interface.

- id: urls-need-consent
  level: must
  section: elicitation
  revisions: 2025-11-25..
  rule: A client shows an elicitation's full URL, opens it only with consent, and does not expose the page to the model.
  unobservable: A visit looks the same whether or not the user agreed to it.

- id: annotations-are-not-trusted
  level: must
  section: tools
  revisions: 2025-03-26..
  rule: A client does not trust the annotations of a tool from a server that it does not trust.
  unobservable: Which servers are trusted, and with what effect, is the client's policy.

- id: roots-are-vetted
  level: must
  section: roots
  rule: A client exposes only permitted roots, and validates them against path traversal.
  unobservable: Which roots are permitted is the client's policy.

- id: root-changes-are-announced
  level: must
  section: roots
  revisions: legacy
  rule: A client with `roots.listChanged` announces each change of its roots.
  unobservable: A server cannot make the roots change.

- id: token-limit-is-kept
  level: must
  section: sampling
  revisions: 2025-11-25..
  rule: A client respects `maxTokens`.
  unobservable: The token count of a text depends on the model.

- id: sensitive-data-is-protected
  level: must
  section: sampling
  rule: A client handles sensitive data, and session ids, with care.
  unobservable: No test defines it, and storage cannot be seen from the wire.

- id: icons-are-handled-safely
  level: must
  section: icons
  revisions: 2025-11-25..
  rule: A client that shows icons supports PNG and JPEG, and rejects unsafe schemes and redirects.
  unobservable: It happens in the user interface.

- id: newest-version-is-asked-for
  level: should
  section: negotiation
  revisions: legacy
  rule: A client requests the newest version that it supports.
  unobservable: Only the client knows which versions it supports.

- id: requests-time-out
  level: should
  section: timeouts
  rule: A client gives each request a timeout, with a maximum that progress does not extend.
  unobservable: The specification gives no duration, so a finite run cannot show that there is no timeout.

- id: silent-probe-falls-back
  level: should
  section: stdio
  revisions: modern
  transports: [stdio]
  rule: A client that supports both eras falls back to `initialize` when `server/discover` gets no response in reasonable time.
  unobservable: The specification gives no duration, so a finite run cannot show that the client never falls back.

- id: rates-are-limited
  level: should
  section: sampling
  rule: A client limits the rate of sampling, of progress and of its pings.
  unobservable: The specification gives no rate.

- id: notifications-find-their-subscription
  level: must
  section: subscriptions
  revisions: modern
  transports: [stdio]
  rule: A client distinguishes subscriptions by the id in each notification.
  unobservable: Where a notification is delivered does not show on the wire.

- id: caches-keep-their-scope
  level: must
  section: caching
  revisions: modern
  rule: A client serves a cached result only for the same request, and a private one only under the same authorization.
  unobservable: A cache hit sends nothing, and one run has one user.

- id: dialects-are-supported
  level: must
  section: json-schema
  revisions: 2025-11-25..
  rule: A client that validates supports JSON Schema 2020-12, and reports an unsupported dialect.
  untested: Validation is only a SHOULD, so an accepted result proves nothing about the dialect.

- id: subscriptions-are-renewed
  level: must
  section: subscriptions
  revisions: modern
  transports: [stdio]
  rule: After a restart of the server, a client sends `subscriptions/listen` again.
  untested: The driver's routine subscribes to nothing.

- id: stale-results-are-refetched
  level: should
  section: caching
  revisions: modern
  rule: A client fetches a result again once its `ttlMs` has passed or a change is announced.
  untested: The driver's routine requests each item once.

- id: era-is-remembered
  level: should
  section: negotiation
  revisions: modern
  rule: A client remembers a server's era for as long as its process or origin lasts.
  untested: The driver's routine connects once.

- id: authorization-is-followed
  level: should
  section: authorization
  revisions: 2025-03-26..
  transports: [streamable-http]
  rule: A client that supports authorization follows the specification's OAuth flows.
  untested: The official runner has scenarios for these flows.
