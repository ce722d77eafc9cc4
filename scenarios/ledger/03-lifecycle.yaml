# The handshake, version negotiation, ping, and the stateless era that replaces them.

- id: named-revision-is-spoken
  level: must
  section: negotiation
  rule: A server answers in the requested revision if it supports it. The --revision flag asserts that it does.
  why: Clients of that revision cannot use the server.
  checks: [lifecycle/requested-revision]

- id: initialize-is-answered
  level: must
  section: initialization
  revisions: legacy
  rule: A server answers `initialize` with its protocol version, its capabilities, and its name and version.
  why: Nothing else can happen until the client has all three.
  checks:
    - lifecycle/initialize-is-answered
    - lifecycle/protocol-version-field
    - lifecycle/server-info
    - lifecycle/instructions

- id: capabilities-are-objects
  level: must
  section: schema
  rule: "`capabilities` is an object. Each capability in it is an object too, whose flags are booleans."
  why: Typed clients fail to decode anything else, and never connect.
  checks: [capabilities/shape, capabilities/flags]

- id: unknown-version-gets-an-offer
  level: must
  section: negotiation
  revisions: legacy
  rule: A server that does not support the requested version answers with one that it supports. The specification's example error, -32602 with `data.supported`, is accepted too.
  why: Newer clients rely on this to fall back to an older version. An echoed version promises a protocol that the server does not implement.
  checks: [lifecycle/agreed-version-exists, lifecycle/future-version, lifecycle/invented-version]

- id: offer-is-the-latest
  level: should
  section: negotiation
  revisions: legacy
  rule: The version that a server offers is the latest that it supports.
  why: A new client otherwise loses features that both sides have.
  checks: [lifecycle/offers-latest-version]

- id: early-messages-are-handled
  level: should
  section: initialization
  revisions: legacy
  transports: [stdio, sse]
  rule: A server answers requests that come before the handshake has ended, such as a ping. It is a SHOULD, since a client must send `initialize` first.
  why: Hosts ping a server that is slow to start.
  checks: [lifecycle/answers-before-handshake, ping/before-handshake]

- id: initialize-is-validated
  level: advice
  section: initialization
  revisions: legacy
  transports: [stdio, sse]
  rule: An `initialize` that lacks its version, capabilities or client is refused.
  why: A broken client otherwise gets a session in a version that it never named.
  checks: [lifecycle/invalid-initialize]

- id: no-requests-before-initialized
  level: should
  section: initialization
  revisions: legacy
  rule: Until `notifications/initialized`, a server sends no request but a ping.
  why: The client is not ready, and may drop the request.
  checks: [lifecycle/no-early-requests]

- id: ping-is-answered
  level: must
  section: ping
  revisions: legacy
  rule: A ping is answered promptly with an empty result.
  why: Hosts restart a server whose ping fails.
  checks: [ping/is-answered, ping/result-is-empty]

- id: negotiated-version-is-kept
  level: {2024-11-05: should, 2025-06-18: must}
  section: operation
  rule: A server uses only the methods of the negotiated revision.
  why: A client cannot decode a method that its revision lacks.
  checks: [lifecycle/methods-are-of-the-revision]

- id: discovery-is-implemented
  level: must
  section: discovery
  revisions: modern
  rule: A server implements `server/discover`, whose result lists its versions and capabilities.
  why: Clients on stdio use this request to distinguish a stateless server from a legacy one.
  checks:
    - discovery/is-answered
    - discovery/shape
    - discovery/lists-own-revision
    - discovery/listed-versions-work
    - discovery/listed-stateless-version-works

- id: requests-stand-alone
  level: must
  section: statelessness
  revisions: modern
  rule: A server takes the version, the capabilities and the client from each request, and never from an earlier one.
  why: Clients may skip discovery, and requests from many conversations share a connection.
  checks:
    - stateless/first-request-needs-no-discovery
    - stateless/client-info-is-optional
    - multi-round/capabilities-are-not-remembered

- id: required-meta-is-enforced
  level: must
  section: meta
  revisions: modern
  rule: A request that lacks its protocol version or its client capabilities is refused with -32602.
  why: A server that guesses them may send a response that the client cannot read.
  checks: [stateless/missing-version, stateless/missing-capabilities, stateless/missing-field-code]

- id: unsupported-version-error
  level: must
  section: negotiation
  revisions: modern
  rule: A version that the server lacks returns the error -32022, whose data names the supported versions and the requested one.
  why: With no handshake, this list is how a client finds a common version.
  checks:
    - versioning/unknown-version
    - versioning/error-code
    - versioning/error-lists-supported
    - versioning/error-names-requested

- id: version-error-is-consistent
  level: advice
  section: negotiation
  revisions: modern
  rule: The supported versions in a version error do not include the refused version.
  why: A client picks a version from the list and retries forever.
  checks: [versioning/refused-version-is-not-offered]

- id: modern-only-server-names-its-versions
  level: should
  section: negotiation
  revisions: modern
  rule: A server with only stateless revisions names them in its error to `initialize`.
  why: That error is all that the user of a legacy client ever sees.
  checks: [versioning/initialize-error-names-versions]

- id: results-have-a-type
  level: must
  section: messages
  revisions: modern
  rule: "Every result has a `resultType`: `complete`, `input_required`, or one from an extension that both sides declared. Without the extension a server falls back to the core."
  why: Clients choose how to read a result by it, and treat an unknown one as invalid.
  checks: [stateless/result-type-is-present, stateless/result-type-is-known]

- id: results-name-the-server
  level: should
  section: meta
  revisions: modern
  rule: Every result names the server in `_meta`, under io.modelcontextprotocol/serverInfo.
  why: With no handshake, a host has no other way to identify the server.
  checks: [stateless/results-name-the-server]

- id: server-info-is-an-implementation
  level: must
  section: schema
  revisions: modern
  rule: io.modelcontextprotocol/serverInfo has a name and a version, both strings.
  why: Typed clients fail to decode the whole result otherwise.
  checks: [stateless/server-info-shape]

- id: no-server-requests
  level: must
  section: multi-round
  revisions: modern
  rule: A server sends no requests of its own. It asks for input in an `input_required` result.
  why: Stateless clients never answer them.
  checks: [stateless/no-server-requests]

- id: protocol-error-codes
  level: must
  section: error-codes
  revisions: modern
  rule: Of the codes from -32020 to -32099 only the defined ones are used, and -32002 and -32042 are no longer sent.
  why: The range belongs to the specification, and clients act on its codes.
  checks: [stateless/no-undefined-protocol-code, stateless/no-retired-code]

- id: extension-names-have-a-prefix
  level: must
  section: negotiation
  revisions: modern
  rule: An extension's name has the format of a `_meta` key, with a prefix.
  why: Unprefixed names collide.
  checks: [capabilities/extension-names]

- id: results-carry-cache-hints
  level: must
  section: caching
  revisions: modern
  rule: Discovery, the four lists and resources/read carry `ttlMs`, an integer from 0, and `cacheScope`, `public` or `private`.
  why: Strict clients reject a list without them, and then show no tools.
  checks: [caching/ttl, caching/scope, caching/one-scope-for-all-pages]

- id: interim-results-are-not-cached
  level: should
  section: caching
  revisions: modern
  rule: An `input_required` result carries no cache hints.
  why: A cache that stores one replays an input request that was meant for one user.
  checks: [caching/interim-results-have-no-hints]

- id: exits-when-stdin-closes
  level: {2024-11-05: advice, 2026-07-28: should}
  section: shutdown
  transports: [stdio]
  rule: A server exits promptly when its stdin is closed.
  why: It is the only portable way to stop a server. A server that keeps running is killed, or leaked.
  checks: [shutdown/exits-on-end-of-input]

- id: leaves-nothing-running
  level: advice
  section: shutdown
  transports: [stdio]
  rule: A server that receives a termination signal exits, and stops its child processes.
  why: Hosts restart servers often, and each leaked process holds memory, ports and locks.
  checks: [shutdown/exits-on-term, shutdown/no-descendant-survives]

- id: discovery-probe-is-survived
  level: must
  section: json-rpc
  revisions: modern
  rule: A request that is valid JSON-RPC must not make the server exit. A client that supports both eras sends `server/discover` first, even to a legacy server.
  why: Hosts that then send `initialize` to the same process lose the server and all its tools.
  checks: [lifecycle/survives-discovery]

- id: server-keeps-serving
  level: should
  section: json-rpc
  rule: Every request is answered, so a request that worked must not start to fail because of an earlier one. It is a MUST if the server exits, or fails forevery client.
  why: The user's later calls fail until the host reconnects, or until someone restarts the server.
  checks: [lifecycle/keeps-serving]

- id: each-client-is-initialized
  level: must
  section: negotiation
  revisions: legacy
  transports: [streamable-http, sse]
  rule: A server that supports the requested version answers `initialize` with that version. An HTTP server serves many clients, so this holds for each of them.
  why: Only the first client can connect, and not even that one after it restarts.
  checks: [http/second-session-is-accepted]
