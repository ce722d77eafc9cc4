format: 1
api: openai-responses
pin: {npm: ["@openai/codex@0.183.0"]}
lock: pins.lock.json

command: [codex, exec, --skip-git-repo-check, Go]

server:
  entry: {command: "${server.program}", args: "${server.arguments}", default_tools_approval_mode: approve}
  namespace: mcp__${server.name}

files:
  .codex/config.toml:
    # Codex defers the tools of a model that it knows, and sends them all to an unknown one.
    model: mock
    model_provider: mock
    check_for_update_on_startup: false
    # The default is one second, after which the first request goes without the server's tools.
    mcp_optional_startup_grace_ms: 30000
    # The limit of Codex's own models. That of an unknown model is lower.
    tool_output_token_limit: 10000
    analytics: {enabled: false}
    features: {plugins: false}
    model_providers:
      mock: {name: mock, base_url: "${model.url}/v1", env_key: MOCK_KEY, wire_api: responses}
    mcp_servers: ${servers}

env:
  CODEX_HOME: ${home}/.codex
  MOCK_KEY: dummy
