# Optional members that real clients leave out or add.

- id: cancellation-reason-is-optional
  level: must
  section: cancellation
  rule: A cancellation may have no `reason`.
  why: VS Code sends none, so the server fails each time that its user stops a call.
  checks: [cancellation/reason-may-be-omitted]

- id: optional-members-are-accepted
  level: should
  section: schema
  rule: A server serves a request with or without each member that the schema makes optional. It is a SHOULD, since only the schema implies it.
  why: Clients differ in which of these members they send.
  checks: [tolerance/empty-meta, completion/context-is-accepted, tolerance/client-details]
