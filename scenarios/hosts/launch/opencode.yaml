format: 1
api: chat-completions
pin: {npm: [opencode-ai@1.19.6]}
lock: pins.lock.json

# The package's own `opencode` is a placeholder that its install script replaces.
executables:
  - node_modules/opencode-${os}-${arch}/bin/opencode
  - node_modules/opencode-${os}-${arch}-musl/bin/opencode
  - node_modules/opencode-windows-${arch}/bin/opencode.exe
command: ["${executable}", run, --pure, --title, mcproof, -m, mock/mock, Go]

# These have the form of a server's tool, `SERVER_TOOL`.
own-tools: [apply_patch, list_mcp_resources, list_mcp_resource_templates, read_mcp_resource, plan_enter, plan_exit]

server:
  entry: {type: local, command: "${server.command}"}

files:
  .config/opencode/opencode.json:
    autoupdate: false
    share: disabled
    provider:
      mock:
        npm: "@ai-sdk/openai-compatible"
        options: {baseURL: "${model.url}/v1", apiKey: dummy}
        models:
          mock: {modalities: {input: [text, image, pdf], output: [text]}}
    mcp: ${servers}

env:
  npm_config_offline: "true"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
