# A minimal server and client on rmcp, which `peers/install` builds. The npm and PyPI SDKs are in third-party.yaml
# and clients.yaml.
format: 1
targets:
  - name: rmcp
    servers:
      stdio: {command: [&rmcp ../target/peers/rmcp/debug/server]}
      streamable-http: {command: [*rmcp, "{port}"], url: "http://127.0.0.1:{port}/mcp"}
    baseline: ../peers/baselines/rmcp.yaml
    strict: true
  - name: rmcp-client
    clients: {stdio: &client {command: [../target/peers/rmcp/debug/client]}, streamable-http: *client}
    baseline: ../peers/baselines/rmcp-client.yaml
    strict: true
    timeout: 15s
