# Compares scenarios/sdks.yaml with minimal servers on each SDK. A failure that is not inherited fails this matrix,
# unless a baseline says why it is the author's. It needs Node 26 and Python 3.11, or newer, and `peers/install` for rmcp.
format: 1
lock: sdks.lock.json

pins:
  typescript-1:
    npm: ["@modelcontextprotocol/sdk@1.32.3", zod@4.7.4]
    files: &typescript-1-files
      - ../peers/typescript/every-transport-server-1.js
      - ../peers/typescript/features.js
      - ../peers/typescript/low-level-server-1.js
      - ../peers/typescript/low-level-tools.js
  typescript-1.17: {npm: ["@modelcontextprotocol/sdk@1.17.5", zod@3.25.76], files: *typescript-1-files}
  typescript-2:
    npm: ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.3", zod@4.7.4]
    files: &typescript-2-files
      - ../peers/typescript/server-2.js
      - ../peers/typescript/features.js
      - ../peers/typescript/low-level-server-2.js
      - ../peers/typescript/low-level-tools.js
  typescript-2.0:
    npm: ["@modelcontextprotocol/server@2.0.0", "@modelcontextprotocol/node@2.0.0", zod@4.7.4]
    files: *typescript-2-files
  python-1: {pypi: [mcp==1.30.0]}
  # This release does not start with the newest pydantic.
  python-1.12: {pypi: [mcp==1.12.4, pydantic==2.11.7]}
  python-2: {pypi: [mcp==2.4.1]}
  python-2.0: {pypi: [mcp==2.0.0]}
  fastmcp-2: {pypi: [fastmcp==2.14.7]}
  fastmcp-3: {pypi: [fastmcp==3.4.18]}
  fastmcp-4: {pypi: [fastmcp==4.2.13]}

# On stdio each connection starts a process, so the Python servers run there in the revision with batches, and in the
# stateless one. On HTTP every server runs in each revision that it accepts.
targets:
  - &typescript-1
    <<: &thorough {strict: true, timeout: 20s}
    name: typescript-1
    sdk: typescript-1
    pin: typescript-1
    servers:
      stdio: {command: [node, &server-1 "{pin}/every-transport-server-1.js"]}
      streamable-http: {command: [node, *server-1, "{port}"], url: &mcp "http://127.0.0.1:{port}/mcp"}
      sse: {command: [node, *server-1, "{port}"], url: &sse "http://127.0.0.1:{port}/sse"}
  - <<: *typescript-1
    name: typescript-1-low-level
    servers: {stdio: {command: [node, "{pin}/low-level-server-1.js"]}}
    revisions: [2025-03-26, 2025-11-25]
  - {<<: *typescript-1, name: typescript-1.17, pin: typescript-1.17, transports: [stdio], revisions: [2025-03-26]}

  - &typescript-2
    <<: *thorough
    name: typescript-2
    sdk: typescript-2
    pin: typescript-2
    servers:
      stdio: {command: [node, "{pin}/server-2.js"]}
      streamable-http: {command: [node, "{pin}/server-2.js", "{port}"], url: *mcp}
  - <<: *typescript-2
    name: typescript-2-low-level
    servers: {stdio: {command: [node, "{pin}/low-level-server-2.js"]}}
    revisions: &both-eras [2025-03-26, 2026-07-28]
  - {<<: *typescript-2, name: typescript-2.0, pin: typescript-2.0, revisions: [2025-11-25, 2026-07-28]}

  - &python-1-on-http
    <<: *thorough
    name: python-1
    sdk: python-1-high-level
    pin: python-1
    servers:
      stdio: {command: [python, &python-1-server ../peers/python-1/server.py, stdio]}
      streamable-http: {command: [python, *python-1-server, streamable-http, "{port}"], url: *mcp}
      sse: {command: [python, *python-1-server, sse, "{port}"], url: *sse}
    transports: [streamable-http, sse]
    # Depending on timing, the SDK exits when a request is cancelled. A crash is never attributed to the SDK, and a
    # baseline cannot list an intermittent failure.
    skip: &racing [cancellation/racing-request]
  - &python-1 {<<: [&legacy-stdio {transports: [stdio], revisions: [2025-03-26]}, *python-1-on-http]}
  - <<: *python-1
    name: python-1-low-level
    sdk: python-1
    servers: {stdio: {command: [python, ../peers/python-1/low_level_server.py]}}
  - <<: *python-1
    name: python-1.12
    pin: python-1.12
    transports: [stdio, streamable-http]
    baseline: ../peers/baselines/python-1.12.yaml

  - &python-2
    <<: *thorough
    name: python-2
    sdk: python-2-high-level
    pin: python-2
    servers:
      stdio: {command: [python, &python-2-server ../peers/python/server.py, stdio]}
      streamable-http: {command: [python, *python-2-server, streamable-http, "{port}"], url: *mcp}
      sse: {command: [python, *python-2-server, sse, "{port}"], url: *sse}
    transports: [streamable-http, sse]
  - &python-2-on-stdio {<<: [&modern-stdio {transports: [stdio], revisions: *both-eras}, *python-2]}
  - <<: *python-2-on-stdio
    name: python-2-low-level
    sdk: python-2
    servers: {stdio: {command: [python, ../peers/python/low_level_server.py]}}
  - <<: *python-2
    name: python-2-logging
    servers:
      stdio: {command: [python, ../peers/python/logging_server.py]}
      streamable-http: {command: [python, ../peers/python/logging_server.py, "{port}"], url: *mcp}
    transports: [stdio, streamable-http]
    revisions: [2025-11-25]
    only: [capabilities/*]
  - <<: *python-2
    name: python-2.0
    pin: python-2.0
    transports: [streamable-http]
    baseline: ../peers/baselines/python-2.0.yaml

  - &fastmcp-4
    <<: *thorough
    name: fastmcp-4
    sdk: fastmcp-4
    pin: fastmcp-4
    servers:
      stdio:
        command: [python, &fastmcp-server ../peers/fastmcp/server.py, stdio]
        env: &offline {FASTMCP_CHECK_FOR_UPDATES: "off", FASTMCP_TELEMETRY_MODE: "off"}
      streamable-http: {command: [python, *fastmcp-server, streamable-http, "{port}"], env: *offline, url: *mcp}
    transports: [streamable-http]
    baseline: ../peers/baselines/fastmcp-server.yaml
  - {<<: [*modern-stdio, *fastmcp-4]}
  - &fastmcp-3 {<<: *fastmcp-4, name: fastmcp-3, sdk: fastmcp-3, pin: fastmcp-3, skip: *racing}
  - {<<: [*legacy-stdio, *fastmcp-3]}
  - <<: *fastmcp-3
    name: fastmcp-2
    sdk: fastmcp-2
    pin: fastmcp-2
    transports: [stdio, streamable-http]
    revisions: [2025-03-26, 2025-11-25]
    baseline: ../peers/baselines/fastmcp-2.yaml

  - <<: *thorough
    name: rmcp
    sdk: rmcp
    servers:
      stdio: {command: [&rmcp ../target/peers/rmcp/debug/server]}
      streamable-http: {command: [*rmcp, "{port}"], url: *mcp}
    baseline: ../peers/baselines/rmcp-own.yaml
