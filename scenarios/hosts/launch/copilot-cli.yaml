format: 1
api: chat-completions
pin: {npm: ["@github/copilot@1.0.102"]}
lock: pins.lock.json

command: [copilot, -p, Go, --disable-builtin-mcps]

server:
  entry: {type: local, command: "${server.program}", args: "${server.arguments}", tools: ["*"]}
  arguments: ["--allow-tool=${server.name}"]

files:
  .copilot/mcp-config.json: {mcpServers: "${servers}"}
  .copilot/providers.json:
    providers: [{name: mock, baseUrl: "${model.url}/v1", apiKey: dummy}]
    models:
      - id: mock
        provider: mock
        # A long conversation would otherwise be summarized before its results are sent.
        maxPromptTokens: 10000000
        # The host omits images for a model that does not declare this.
        capabilities: {supports: {vision: true}}

env:
  COPILOT_OFFLINE: "true"
  COPILOT_AUTO_UPDATE: "false"
  COPILOT_MODEL: mock/mock
  COPILOT_PROVIDERS_CONFIG: ${home}/.copilot/providers.json
  # The executable unpacks itself into this directory, which takes several seconds.
  XDG_CACHE_HOME: ${pin}/cache
