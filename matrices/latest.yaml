# The newest releases of the packages in third-party.yaml, with the same baselines. Failures are only warnings.
format: 1

pins:
  everything: {npm: ["@modelcontextprotocol/server-everything@latest"]}
  filesystem: {npm: ["@modelcontextprotocol/server-filesystem@latest"]}
  memory: {npm: ["@modelcontextprotocol/server-memory@latest"]}
  time: {pypi: [mcp-server-time==latest]}
  typescript-2:
    npm: ["@modelcontextprotocol/server@latest", "@modelcontextprotocol/node@latest", zod@latest]
    files: [../peers/typescript/server-2.js, ../peers/typescript/features.js]
  python: {pypi: [mcp==latest], files: [../peers/python/server.py]}

targets:
  - &everything
    <<: &thorough {smoke: true, strict: true, timeout: 15s}
    name: server-everything
    pin: everything
    servers:
      stdio: {command: [mcp-server-everything, stdio]}
      streamable-http: {command: [mcp-server-everything, streamableHttp], env: {PORT: "{port}"}, url: "http://127.0.0.1:{port}/mcp"}
    tests: [../peers/tests/everything.yaml]
    hints: ../peers/baselines/server-everything.hints.yaml
    baseline: ../peers/baselines/server-everything.yaml
  - <<: *everything
    name: gateway-to-everything
    gateway: {}
    transports: [streamable-http]
    baseline: ../peers/baselines/gateway-to-everything.yaml

  - <<: *thorough
    name: server-filesystem
    pin: filesystem
    servers: {stdio: {command: [mcp-server-filesystem, "{scratch}"]}}
    tests: [../peers/tests/filesystem.yaml]
    baseline: ../peers/baselines/server-filesystem.yaml

  - <<: *thorough
    name: server-memory
    pin: memory
    servers: {stdio: {command: [mcp-server-memory], env: {MEMORY_FILE_PATH: "{scratch}/memory.jsonl"}}}
    tests: [../peers/tests/memory.yaml]
    baseline: ../peers/baselines/server-memory.yaml

  - <<: *thorough
    name: mcp-server-time
    pin: time
    servers: {stdio: {command: [mcp-server-time, --local-timezone, UTC]}}
    tests: [../peers/tests/time.yaml]
    # Timing decides the outcome of these checks on the Python SDK.
    skip: &end-of-input [shutdown/answers-pending-call, shutdown/last-response-is-complete]
    baseline: ../peers/baselines/mcp-server-time.yaml

  - <<: *thorough
    name: typescript-2
    pin: typescript-2
    servers: {stdio: {command: [node, "{pin}/server-2.js"]}}
    tests: [../peers/tests/minimal.yaml]
    baseline: ../peers/baselines/typescript-2.yaml

  - <<: *thorough
    name: python
    pin: python
    servers: {stdio: {command: [python, "{pin}/server.py", stdio]}}
    tests: [../peers/tests/minimal.yaml]
    skip: *end-of-input
    baseline: ../peers/baselines/python.yaml
