# The resource-server side of authorization. These run when --header gives an Authorization header.

- id: missing-or-bad-token-gets-401
  level: must
  should-unless: oauth
  section: authorization
  revisions: 2025-03-26..
  transports: [streamable-http, sse]
  rule: A server that needs authorization validates the token of every request, and answers one that is missing or invalid with 401. A custom scheme is allowed, so this is a MUST only for a server that shows that it uses OAuth.
  why: Clients start or refresh a login only on 401. A session id is not a credential.
  checks:
    - authorization/missing-token
    - authorization/invalid-token
    - authorization/session-is-no-credential
    - authorization/stream-needs-token
    - authorization/challenge

- id: authorization-follows-oauth
  level: should
  section: authorization
  revisions: 2025-06-18..
  transports: [streamable-http, sse]
  rule: A server that needs authorization over HTTP follows the specification's OAuth flow, which starts at its protected resource metadata.
  why: Without the metadata no host can log in by itself. A server may choose a scheme of its own, such as a fixed key.
  checks: [authorization/metadata-is-published]

- id: metadata-names-the-servers
  level: must
  should-unless: oauth
  section: authorization
  revisions: 2025-06-18..
  transports: [streamable-http, sse]
  rule: "The metadata follows RFC 9728: it is JSON, and names the resource and at least one authorization server."
  why: The client has nowhere to log in otherwise.
  checks:
    - authorization/metadata-names-a-server
    - authorization/metadata-names-the-resource
    - authorization/metadata-is-json

- id: metadata-is-of-this-server
  level: should
  section: authorization
  revisions: 2025-06-18..
  transports: [streamable-http, sse]
  rule: The metadata's `resource` is the server's URL, or a parent of it. It is a SHOULD here, since a server may be reached by a URL other than its public one.
  why: Clients must discard metadata that names another resource.
  checks: [authorization/metadata-is-of-this-resource]

- id: challenge-names-the-metadata
  level: must
  should-unless: oauth
  section: authorization
  revisions: 2025-06-18
  transports: [streamable-http, sse]
  rule: The 401 of an OAuth server says where its metadata is, in `resource_metadata`.
  why: Clients of this revision look nowhere else.
  checks: [authorization/challenge-names-metadata]

- id: challenge-names-the-scope
  level: should
  section: authorization
  revisions: 2025-11-25..
  transports: [streamable-http, sse]
  rule: A server that has scopes names those that it needs in its challenge. From 2026-07-28 `offline_access` is not among them.
  why: Clients otherwise ask the user forevery scope that there is.
  checks: [authorization/challenge-names-scope, authorization/no-offline-access]
