format: 1
api: anthropic-messages
pin: {npm: ["@anthropic-ai/claude-code@2.1.361"]}
lock: pins.lock.json

# The package's own `claude` is a placeholder that its install script replaces.
executables:
  - node_modules/@anthropic-ai/claude-code-${os}-${arch}/claude${exe}
  - node_modules/@anthropic-ai/claude-code-${os}-${arch}-musl/claude
command: ["${executable}", -p, Go, --mcp-config, "${home}/mcp.json", --strict-mcp-config, --permission-mode, default]

server:
  entry: {command: "${server.program}", args: "${server.arguments}"}
  arguments: ["--allowedTools=mcp__${server.name}"]

files:
  mcp.json: {mcpServers: "${servers}"}

env:
  ANTHROPIC_BASE_URL: ${model.url}
  ANTHROPIC_API_KEY: dummy
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  # With tool search, the first request has only the names of the tools.
  ENABLE_TOOL_SEARCH: "false"
