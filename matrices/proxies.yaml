# Third-party proxies at pinned versions, our gateway and a byte relay. Needs Node 26 and Python 3.11, or newer.
# The baselines list only real defects, each with a reason, so a false positive also fails this matrix.
# Each target's name ends with the transport of the downstream servers.
format: 1
lock: proxies.lock.json

pins:
  supergateway: {npm: [supergateway@4.5.0], files: [../peers/typescript/loopback.js]}
  mcp-proxy: {pypi: [mcp-proxy==0.13.0]}
  fastmcp: {pypi: [fastmcp==4.2.12]}

targets:
  # The command is the server itself, so every byte arrives unchanged.
  - <<: &thorough {strict: true, timeout: 10s}
    name: byte-relay/to-stdio
    proxies: {stdio: {command: ["{server}"]}}

  - <<: *thorough
    name: mcproof-gateway/to-stdio
    proxies:
      streamable-http:
        command: ["{mcproof}", gateway, serve, --config, "{config}", --state-dir, "{scratch}", --expose, direct,
                  --http, "127.0.0.1:{port}"]
        url: &mcp "http://127.0.0.1:{port}/mcp"
  - <<: *thorough
    name: mcproof-gateway/to-http
    proxies:
      stdio: {command: ["{mcproof}", gateway, serve, --config, "{http-config}", --state-dir, "{scratch}", --expose, direct]}

  - &supergateway
    <<: *thorough
    name: supergateway/to-stdio
    pin: supergateway
    proxies:
      # supergateway has no option for its address. Without the preload it would listen on every interface.
      streamable-http:
        command: [node, --import, "{pin}/loopback.js", "{pin}/node_modules/supergateway/dist/index.js",
                  "--stdio={server}", --outputTransport, streamableHttp, --stateful, --port, "{port}", --logLevel, none]
        url: *mcp
    baseline: ../peers/baselines/supergateway.yaml
  - <<: *supergateway
    name: supergateway/to-http
    proxies: {stdio: {command: [supergateway, --streamableHttp, "{url}"]}}

  - &mcp-proxy
    <<: *thorough
    name: mcp-proxy/to-stdio
    pin: mcp-proxy
    proxies: {streamable-http: {command: [mcp-proxy, --host, 127.0.0.1, --port, "{port}", --, "{server}"], url: *mcp}}
    baseline: ../peers/baselines/mcp-proxy.yaml
    # mcp-proxy never restarts its server. It fails this check in one of two ways, depending on timing, and a baseline
    # can list only one.
    skip: [proxy-restarts/server-is-started-again]
  - <<: *mcp-proxy
    name: mcp-proxy/to-http
    skip: []
    proxies: {stdio: {command: [mcp-proxy, --transport, streamablehttp, "{url}"]}}

  - <<: *thorough
    name: fastmcp/to-stdio
    pin: fastmcp
    proxies:
      streamable-http:
        command: [fastmcp, run, "{config}", --no-banner, --transport, http, --host, 127.0.0.1, --port, "{port}"]
        env: {FASTMCP_CHECK_FOR_UPDATES: "off", FASTMCP_TELEMETRY_MODE: "off"}
        url: *mcp
    baseline: ../peers/baselines/fastmcp.yaml
