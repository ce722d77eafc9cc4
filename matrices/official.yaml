# The official conformance runner, as an independent test. Needs Node 26. See docs/official-runner.md.
format: 1
lock: official.lock.json

pins:
  stable: {npm: ["@modelcontextprotocol/conformance@0.1.16"]}
  alpha: {npm: ["@modelcontextprotocol/conformance@0.2.0-alpha.12"]}

targets:
  # The runner is the client.
  - &server
    <<: &runner-settings {pin: alpha, runtime: node 26, strict: true}
    name: official-fixture
    official: {side: server, also: [server-session-lifecycle, http-*-validation]}
    revisions: [2025-11-25, 2026-07-28]
    fixture: [--with, official]
  - <<: *server
    name: official-fixture/tasks
    # The runner's tasks-status-notifications has no checks yet.
    official: {side: server, also: [tasks-*], skip: [tasks-status-notifications]}
    revisions: [2026-07-28]
    fixture: [--with, official, --with, extensions]
  # The runner expects a request for its roots. On HTTP, the server's entry must allow that.
  - {<<: *server, name: official-gateway, gateway: {transports: [stdio, streamable-http], entry: {roots: client}}}
  # A stateless client cannot be tested here: the runner expects the fixture's keys in each input request.
  - <<: *server
    name: official-gateway/to-legacy
    gateway: {transports: [stdio], revisions: [2025-11-25]}
    revisions: [2025-11-25]

  # The runner is the server, and the gateway is its client.
  - <<: *runner-settings
    name: official-client
    official: {side: client, also: &machines [auth/client-credentials-*]}
    revisions: [2026-07-28]
  # With a legacy host, the gateway makes the stateless retries itself. Login does not depend on the host.
  - <<: *runner-settings
    name: official-client/legacy-host
    official: {side: client, host: 2025-11-25, skip: [auth/*]}
    revisions: [2026-07-28]
  # Not strict, because sse-retry warns when a busy machine reconnects 200 ms late.
  - <<: *runner-settings
    name: official-client
    official: {side: client, also: *machines}
    revisions: [2025-11-25]
    strict: false
  - &stable
    <<: *runner-settings
    name: official-stable/direct
    pin: stable
    official: {side: client, scenarios: [initialize, tools_call]}
    revisions: [2025-11-25]
  - {<<: *stable, name: official-stable/find-and-run, gateway: {expose: meta}}
