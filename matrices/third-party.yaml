# Third-party servers at pinned versions, each directly and behind the gateway. Needs Node 26 and Python 3.11, or newer.
# The baselines list only real defects, each with a reason, so a false positive also fails this matrix.
format: 1
lock: third-party.lock.json
fingerprints: ../reports/third-party.fingerprints.json

pins:
  everything: {npm: ["@modelcontextprotocol/server-everything@2026.8.31"]}
  filesystem: {npm: ["@modelcontextprotocol/server-filesystem@2026.8.31"]}
  memory: {npm: ["@modelcontextprotocol/server-memory@2026.8.31"]}
  vanillajs: {npm: ["@modelcontextprotocol/server-basic-vanillajs@2.0.3"]}
  time: {pypi: [mcp-server-time==2026.10.19]}
  typescript-1:
    npm: ["@modelcontextprotocol/sdk@1.32.3", zod@4.7.4]
    files: [../peers/typescript/server-1.js, ../peers/typescript/features.js]
  typescript-2:
    npm: ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.3", zod@4.7.4]
    files: [../peers/typescript/server-2.js, ../peers/typescript/features.js]
  python: {pypi: [mcp==2.4.1], files: [../peers/python/server.py]}

targets:
  - &everything
    <<: &thorough {smoke: true, strict: true, timeout: 15s}
    name: server-everything
    pin: everything
    servers:
      stdio: {command: [mcp-server-everything, stdio]}
      streamable-http: {command: [mcp-server-everything, streamableHttp], env: &port {PORT: "{port}"}, url: &mcp "http://127.0.0.1:{port}/mcp"}
      sse: {command: [mcp-server-everything, sse], env: *port, url: &sse "http://127.0.0.1:{port}/sse"}
    tests: [../peers/tests/everything.yaml]
    hints: ../peers/baselines/server-everything.hints.yaml
    baseline: ../peers/baselines/server-everything.yaml
  - <<: *everything
    name: gateway-to-everything
    gateway: {}
    baseline: ../peers/baselines/gateway-to-everything.yaml

  - &filesystem
    <<: *thorough
    name: server-filesystem
    pin: filesystem
    servers: {stdio: {command: [mcp-server-filesystem, "{scratch}"]}}
    tests: [../peers/tests/filesystem.yaml]
    baseline: ../peers/baselines/server-filesystem.yaml
  # One gateway on HTTP serves every connection. On stdio, each connection would start the server again.
  - <<: [&behind-the-gateway {gateway: {}, transports: [streamable-http]}, *filesystem]
    name: gateway-to-filesystem
    baseline: ../peers/baselines/gateway-to-filesystem.yaml

  - &memory
    <<: *thorough
    name: server-memory
    pin: memory
    servers: {stdio: {command: [mcp-server-memory], env: {MEMORY_FILE_PATH: "{scratch}/memory.jsonl"}}}
    tests: [../peers/tests/memory.yaml]
    baseline: ../peers/baselines/server-memory.yaml
  - {<<: [*behind-the-gateway, *memory], name: gateway-to-memory, baseline: ../peers/baselines/gateway-to-memory.yaml}

  # An Apps server. On HTTP it would listen on every interface, so it runs only on stdio.
  - &vanillajs
    <<: *thorough
    name: server-basic-vanillajs
    pin: vanillajs
    servers: {stdio: {command: [mcp-server-basic-vanillajs, --stdio]}}
    tests: [../peers/tests/vanillajs.yaml]
    baseline: ../peers/baselines/server-basic-vanillajs.yaml
  - {<<: [*behind-the-gateway, *vanillajs], name: gateway-to-vanillajs, baseline: ../peers/baselines/gateway-to-vanillajs.yaml}

  - &time
    <<: *thorough
    name: mcp-server-time
    pin: time
    servers: {stdio: {command: [mcp-server-time, --local-timezone, UTC]}}
    tests: [../peers/tests/time.yaml]
    # Timing decides whether the Python SDK answers a request that is pending at the end of stdin, and a baseline
    # cannot list an intermittent failure.
    skip: &end-of-input [shutdown/answers-pending-call, shutdown/last-response-is-complete]
    baseline: ../peers/baselines/mcp-server-time.yaml
  - {<<: [*behind-the-gateway, *time], name: gateway-to-time, baseline: null}

  - &typescript-1
    <<: *thorough
    name: typescript-1
    pin: typescript-1
    servers:
      stdio: {command: [node, "{pin}/server-1.js"]}
      streamable-http: {command: [node, "{pin}/server-1.js", "{port}"], url: *mcp}
    tests: &minimal [../peers/tests/minimal.yaml]
    baseline: ../peers/baselines/typescript-1.yaml
  - {<<: [*behind-the-gateway, *typescript-1], name: gateway-to-typescript-1, baseline: ../peers/baselines/gateway-to-typescript-1.yaml}

  - &typescript-2
    <<: *thorough
    name: typescript-2
    pin: typescript-2
    servers:
      stdio: {command: [node, "{pin}/server-2.js"]}
      streamable-http: {command: [node, "{pin}/server-2.js", "{port}"], url: *mcp}
    tests: *minimal
    baseline: ../peers/baselines/typescript-2.yaml
  - {<<: [*behind-the-gateway, *typescript-2], name: gateway-to-typescript-2, baseline: null}

  - &python
    <<: *thorough
    name: python
    pin: python
    servers:
      stdio: {command: [python, "{pin}/server.py", stdio]}
      streamable-http: {command: [python, "{pin}/server.py", streamable-http, "{port}"], url: *mcp}
      sse: {command: [python, "{pin}/server.py", sse, "{port}"], url: *sse}
    tests: *minimal
    skip: *end-of-input
    baseline: ../peers/baselines/python.yaml
  - <<: [*behind-the-gateway, *python]
    name: gateway-to-python
    gateway: {transports: [stdio, streamable-http]}
    baseline: ../peers/baselines/gateway-to-python.yaml
  # On SSE the server uses a legacy revision, and has one more defect for the gateway to relay.
  - <<: [*behind-the-gateway, *python]
    name: gateway-to-python
    gateway: {transports: [sse]}
    baseline: ../peers/baselines/gateway-to-python-on-sse.yaml
