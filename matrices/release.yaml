# The release matrix. It is embedded in the binary, and needs no other file or program.
format: 1
fingerprints: ../reports/fingerprints.json
include: [drills/peers.yaml, drills/gateway.yaml, drills/files.yaml, drills/secrets.yaml, drills/lifecycle.yaml]
targets:
  - name: fixture
    fixture: [--with, slow]
    strict: true

  # The same server with a bearer token, and with a numbered event stream for every response.
  - name: fixture-secured
    fixture: [--with, auth, --with, streams]
    transports: [streamable-http, sse]
    headers: {Authorization: Bearer fixture-access-token}
    strict: true

  # The same server with CORS headers and gzip.
  - name: fixture-web
    fixture: [--with, cors, --with, compression]
    transports: [streamable-http, sse]
    only: [http/cors-*, http/compress*, sse/compress*]
    strict: true

  - {name: fixture-pinned/legacy, fixture: [--revision, 2025-06-18], strict: true}
  - name: fixture-pinned/modern
    fixture: [--revision, 2026-07-28]
    transports: [stdio, streamable-http]
    # Hosts that need `initialize` cannot use a server that is pinned to a stateless revision.
    skip: [host/unsupported-protocol]
    strict: true

  # Tasks, Skills and Apps, with the core checks on their traffic. Only Apps exists in the legacy revisions.
  - name: fixture-extensions
    fixture: [--with, extensions]
    revisions: [2025-11-25, 2026-07-28]
    transports: [stdio, streamable-http]
    strict: true

  # The whole catalogue through the gateway, for each combination of client and server revision and transport.
  - name: gateway
    fixture: [--with, slow]
    gateway: {revisions: [2026-07-28]}
    scenarios: [gateway/direct]
    strict: true
  - name: gateway
    fixture: [--with, slow]
    gateway: {revisions: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    # A legacy server has no error code for a missing capability. The gateway relays its failed result unchanged.
    skip: [multi-round/missing-capability-is-no-result]
    strict: true

  # The extensions through the gateway: a server's extensions on both listeners, then tasks of `run`, and local skills.
  - name: gateway-extensions
    fixture: [--with, extensions]
    gateway: {revisions: [2026-07-28], transports: [stdio]}
    revisions: [2025-11-25, 2026-07-28]
    # One task of the fixture fails with -32603, and a host without tasks receives that error unchanged.
    skip: [tools/failure-is-a-result]
    strict: true
  - name: gateway-extensions/meta
    fixture: [--with, extensions]
    gateway:
      revisions: [2026-07-28]
      transports: [stdio]
      expose: meta
      skills:
        tidy-up/SKILL.md: "---\nname: tidy-up\ndescription: Tidies the kitchen.\n---\nSee lists/order.md.\n"
        tidy-up/lists/order.md: "Cups, then plates.\r\n"
    hints: {tools: {run: {safe: true, arguments: {tool: "server:bake-to-order"}}}}
    revisions: [2026-07-28]
    transports: [stdio]
    skip: [tools/structured-text-is-json]
    strict: true

  # Defects that other gateways have had. Cases that need several clients are in harness/tests/gateway.
  - name: gateway-direct
    fixture: []
    gateway: {revisions: [2025-11-25]}
    scenarios: [gateway/direct]
    only: [gateway/*]
  - name: gateway-meta
    fixture: []
    gateway: {revisions: [2025-11-25, 2026-07-28], transports: [stdio], expose: meta}
    scenarios: [gateway/meta]
    # The text that `find` returns is written for a model. Adding its JSON form would double the tokens.
    skip: [tools/structured-text-is-json]
    strict: true
  - name: gateway-names
    fixture: []
    gateway:
      transports: [stdio]
      names: [one, acme/two, a-server-whose-name-is-so-long-that-it-leaves-no-room-for-a-tools]
    revisions: [2025-11-25, 2026-07-28]
    scenarios: [gateway/names]
    strict: true
  - name: gateway-changes
    fixture: []
    gateway: {revisions: [2025-11-25, 2026-07-28], transports: [stdio]}
    transports: [stdio]
    scenarios: [gateway/changes]
    only: [gateway/*]
  - name: gateway-restart
    fixture: [--fault, exits-when-declined]
    gateway: {revisions: [2025-11-25], transports: [stdio]}
    revisions: [2026-07-28]
    scenarios: [gateway/restart]
    only: [gateway/*]
  - name: gateway-result-meta
    fixture: [--fault, meta-key-has-spaces]
    gateway: {revisions: [2025-11-25, 2026-07-28], transports: [stdio]}
    scenarios: [gateway/result-meta]
    only: [gateway/*]
  - name: gateway-noisy-server
    fixture: [--fault, prints-a-banner]
    gateway: {transports: [stdio]}
    transports: [stdio]
    only: [stdio/*]
    strict: true
  - name: gateway-secured-server
    fixture: [--with, auth, --with, streams]
    gateway: {revisions: [2025-11-25, 2026-07-28], transports: [streamable-http, sse]}
    headers: {Authorization: Bearer fixture-access-token}
    transports: [stdio]
    revisions: [2025-11-25, 2026-07-28]
    scenarios: [gateway/direct]
    only: [gateway/*]

  # One configuration of the omcp features in both modes. With `no`, the probes must detect what `yes` must prevent.
  - name: gateway-omcp/compatibility-yes
    fixture: [--with, omcp]
    gateway:
      <<: &omcp
        revisions: [2025-11-25, 2026-07-28]
        transports: [streamable-http]
        entry: {attestation: {tools: [witness]}}
        files:
          trust.json: >
            {"scheme": {"name": "test", "levels": [{"name": "internal", "rank": 1}]},
             "keys": [{"id": "fixture", "approvedClearances": ["internal"],
                       "publicKey": "CeBmRRFi7t/DmO9XBGWKBVhm3KIW+iUpORgzueKpCLo="}]}
      settings: &permissive {audit: true, attestation: {trustRoot: trust.json, requiredClearance: internal, posture: permissive}}
      env: {OMCP_COMPATIBILITY_MODE: "yes"}
      writes: {$exact: []}
    revisions: [2025-11-25, 2026-07-28]
    scenarios: [gateway/omcp-off, gateway/omcp-tolerated]
    only: [gateway/*]
  - name: gateway-omcp/compatibility-no
    fixture: [--with, omcp]
    gateway:
      <<: *omcp
      settings: *permissive
      env: {OMCP_COMPATIBILITY_MODE: "no"}
      writes:
        $contains: {text: {$all: [{$regex: 'server_discovery.*"admitted"'}, {$regex: 'tool_call.*"allowed"'}, {$regex: 'tool_call.*"denied"'}]}}
    revisions: [2025-11-25, 2026-07-28]
    scenarios: [gateway/omcp-on, gateway/omcp-tolerated]
    only: [gateway/*]
  - name: gateway-omcp/required-in-compatibility
    fixture: [--with, omcp]
    gateway:
      <<: *omcp
      revisions: [2026-07-28]
      settings: {attestation: {trustRoot: trust.json, requiredClearance: internal}}
      env: {OMCP_COMPATIBILITY_MODE: "yes"}
    transports: [stdio]
    expect: exit-before-initialization

  - name: broken-start/missing-executable
    servers: {stdio: {command: [mcproof-no-such-program]}}
    expect: missing-executable
  - name: broken-start/exits
    fixture: [--fault, exits-at-start]
    transports: [stdio]
    expect: exit-before-initialization
  - name: broken-start/silent
    fixture: [--fault, never-answers]
    timeout: 500ms
    expect: initialization-timeout
  - name: broken-start/error
    fixture: [--fault, refuses-to-initialize]
    transports: [stdio, streamable-http]
    expect: initialization-error
  - name: broken-start/closed-port
    servers:
      streamable-http: {url: "http://127.0.0.1:{port}/mcp"}
      sse: {url: "http://127.0.0.1:{port}/sse"}
    expect: closed-port
  - name: broken-start/no-token
    fixture: [--with, auth]
    transports: [streamable-http, sse]
    expect: unauthorized

  # The faults of slow starts and calls are in mutations.yaml.
  - name: fault
    faults: one
    skip: [host/slow-start, host/slow-call, host/unsupported-keyword]
    timeout: 2s
  # Only an opt-in profile refuses the keyword of this fault.
  - name: fault-opt-in
    faults: one
    only: [host/unsupported-keyword]
    hosts: [gemini-api-parameters]

  # `check-client`: the fixture client, the gateway behind a legacy and a modern host, and a fault for each check.
  - name: client-fixture
    clients:
      stdio: &fixture-client {command: ["{mcproof}", fixture-client]}
      streamable-http: *fixture-client
      sse: *fixture-client
    strict: true
  - name: client-gateway/legacy-host
    clients:
      stdio: &legacy-host {command: ["{mcproof}", gateway-driver, --revision, 2025-11-25]}
      streamable-http: *legacy-host
      sse: *legacy-host
    # The gateway relays a result unchanged. Its host has the tool's schema, and validates the result.
    skip: &relayed [client-tools/validates-structured-output]
    strict: true
  - name: client-gateway/modern-host
    clients:
      stdio: &modern-host {command: ["{mcproof}", gateway-driver, --revision, 2026-07-28]}
      streamable-http: *modern-host
    revisions: [2025-11-25, 2026-07-28]
    skip: *relayed
    strict: true
  - name: client-faults
    clients:
      stdio: &faulty-client {command: ["{mcproof}", fixture-client, --fault, "{fault}"]}
      streamable-http: *faulty-client
      sse: *faulty-client
    faults: one

  # Proxies. The reference is an exact byte relay: here, the server itself.
  - name: proxy/byte-relay
    proxies: {stdio: {command: ["{server}"]}}
    revisions: [2025-11-25, 2026-07-28]
    strict: true
  - name: proxy/gateway
    proxies:
      stdio:
        command: ["{mcproof}", gateway, serve, --config, "{config}", --state-dir, "{scratch}", --expose, direct]
      streamable-http:
        command: ["{mcproof}", gateway, serve, --config, "{config}", --state-dir, "{scratch}", --expose, direct, --http, "127.0.0.1:{port}"]
        url: &proxy-url http://127.0.0.1:{port}/mcp
    strict: true
  - name: proxy/gateway-to-http
    proxies:
      stdio:
        command: ["{mcproof}", gateway, serve, --config, "{http-config}", --state-dir, "{scratch}", --expose, direct]
    revisions: [2025-11-25, 2026-07-28]
    strict: true
  - name: proxy/fixture
    proxies:
      stdio: {command: ["{mcproof}", fixture-proxy, --config, "{config}"]}
      streamable-http: {command: ["{mcproof}", fixture-proxy, --url, "{url}", --http, "127.0.0.1:{port}"], url: *proxy-url}
      sse:
        command: ["{mcproof}", fixture-proxy, --http, "127.0.0.1:{port}", --, "{server}"]
        url: http://127.0.0.1:{port}/sse
    revisions: [2025-11-25, 2026-07-28]
    strict: true
  - name: proxy-fault
    proxies:
      stdio: {command: ["{mcproof}", fixture-proxy, --fault, "{fault}", --config, "{config}"]}
      streamable-http:
        command: ["{mcproof}", fixture-proxy, --fault, "{fault}", --config, "{config}", --http, "127.0.0.1:{port}"]
        url: *proxy-url
    skip: &sessions [proxy-restarts/new-session-after-404]
    faults: one
    timeout: 2s
  - name: proxy-fault
    proxies: {stdio: {command: ["{mcproof}", fixture-proxy, --fault, "{fault}", --url, "{url}"]}}
    only: *sessions
    faults: one
    timeout: 2s
