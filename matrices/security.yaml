# The checks of access control. The fixture must pass them, and each of their faults must fail them in every revision.
format: 1
targets:
  - name: fixture-secured
    fixture: [--with, auth]
    transports: [streamable-http, sse]
    headers: {Authorization: Bearer fixture-access-token}
    only: &checks [authorization/*, "*/*-origin-*", http/session-id-*, multi-round/refuses-altered-state]
    strict: true

  - {name: fault, faults: every-revision, only: *checks, timeout: 2s}
