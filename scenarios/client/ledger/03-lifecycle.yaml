# The handshake, stateless request metadata, fallback between eras, and shutdown.

- id: named-revision-is-spoken
  level: must
  section: negotiation
  rule: A client works with a server on any revision that it supports. `--revision` states that it supports the revision.
  why: Servers of that revision cannot be used.
  checks: [client-lifecycle/requested-revision]

- id: handshake-comes-first
  level: must
  section: initialization
  revisions: legacy
  rule: A client begins with `initialize`, which contains a version that it supports, its capabilities and its identity.
  why: The server refuses everything else until then.
  checks:
    - client-lifecycle/initialize-comes-first
    - client-lifecycle/initialize-params
    - client-lifecycle/version-is-a-revision

- id: client-describes-itself
  level: must
  section: schema
  rule: A client's identity has a name and a version, and each of its capabilities is an object.
  why: Typed servers fail to decode anything else.
  checks: [client-lifecycle/client-info-shape, client-lifecycle/capabilities-shape]

- id: initialized-is-sent
  level: must
  section: initialization
  revisions: legacy
  rule: After the handshake a client sends `notifications/initialized`.
  why: Many servers reject requests, and send none, until it arrives.
  checks: [client-lifecycle/sends-initialized]

- id: handshake-is-orderly
  level: advice
  section: initialization
  revisions: legacy
  rule: A client sends `initialize` once, and sends `notifications/initialized` before its next request.
  why: Some servers reject a second handshake, or a request that arrives before the notification.
  checks: [client-lifecycle/initialized-precedes-requests, client-lifecycle/initializes-once]

- id: handshake-is-awaited
  level: should
  section: initialization
  revisions: legacy
  rule: A client sends no request except `ping` until it has the response to `initialize`.
  why: It does not yet know the version or the capabilities.
  checks: [client-lifecycle/awaits-initialize-result]

- id: unknown-version-ends-it
  level: should
  section: negotiation
  revisions: legacy
  rule: A client disconnects if it does not support the version in the server's response.
  why: The client and the server would misinterpret each other's messages, with no clear error.
  checks: [client-lifecycle/leaves-unknown-version]

- id: negotiation-is-respected
  level: {2024-11-05: should, 2025-06-18: must}
  section: operation
  revisions: legacy
  rule: A client uses only the capabilities that were negotiated.
  why: The server answers with errors, or not at all.
  checks: [client-lifecycle/uses-offered-capabilities, client-roots/changes-are-declared]

- id: revision-is-respected
  level: {2024-11-05: should, 2025-06-18: must}
  section: operation
  rule: A client sends only methods of the negotiated revision.
  why: The server does not implement other methods.
  checks: [client-lifecycle/methods-of-the-revision]

- id: requests-carry-their-context
  level: must
  section: meta
  revisions: modern
  rule: Every request has the protocol version and the client's capabilities in its `_meta`.
  why: The server must reject a request that lacks either.
  checks: [client-meta/is-present, client-meta/protocol-version, client-meta/capabilities]

- id: requests-name-the-client
  level: should
  section: meta
  revisions: modern
  rule: Every request has `clientInfo`, unless the client is configured to omit it.
  why: The server's logs cannot identify the caller otherwise.
  checks: [client-meta/client-info]

- id: extension-ids-have-a-prefix
  level: must
  section: negotiation
  revisions: modern
  rule: The id of an extension is a `_meta` key with a prefix.
  why: Names without a prefix collide.
  checks: [client-meta/extension-ids]

- id: process-is-probed
  level: should
  section: stdio
  revisions: modern
  transports: [stdio]
  rule: A client sends `server/discover` before any other request.
  why: A legacy server might otherwise run the first request under legacy rules.
  checks: [client-era/probes-first]

- id: fallback-is-whole
  level: should
  section: negotiation
  revisions: modern
  rule: A client that falls back to `initialize` continues in the revision that it negotiated.
  why: A server that supports both eras would treat its requests as stateless.
  checks: [client-era/falls-back]

- id: fallback-takes-any-error
  level: must
  section: negotiation
  revisions: modern
  rule: A client that falls back does so on any error that the stateless revisions do not define.
  why: Legacy servers reject `server/discover` with many different codes.
  checks: [client-era/falls-back-on-invalid-params, client-era/falls-back-on-server-error]

- id: modern-errors-end-the-probe
  level: should
  section: negotiation
  revisions: modern
  rule: A client does not fall back to `initialize` after an error that the stateless revisions define.
  why: The handshake fails too, and its error hides the real one.
  checks: [client-era/stays-after-modern-error]

- id: listed-version-is-retried
  level: advice
  section: negotiation
  revisions: modern
  rule: A client retries with a version that the error lists, even if it is the version that was rejected.
  why: Replicas can disagree during an upgrade, and the official runner requires the retry.
  checks: [client-era/retries-a-supported-version]

- id: lost-process-is-restarted
  level: should
  section: stdio
  revisions: modern
  transports: [stdio]
  rule: A client restarts a server that has exited unexpectedly.
  why: One crash would make the server unavailable for the rest of the session.
  checks: [client-stdio/restarts-the-server]

- id: shutdown-escalates
  level: should
  section: shutdown
  transports: [stdio]
  rule: A client closes the server's stdin, waits for it to exit, and terminates it if it does not.
  why: A server that is killed immediately cannot save its state, and one that is never terminated runs forever.
  checks: [client-shutdown/closes-input-first, client-shutdown/ends-a-lingering-server]
