format: 1
api: chat-completions
pin:
  npm: [ai@7.1.30, "@ai-sdk/mcp@2.0.126", "@ai-sdk/openai-compatible@3.0.112"]
  files: [ai-sdk-driver.mjs]
lock: pins.lock.json

command: [node, "${pin}/ai-sdk-driver.mjs", "${home}/servers.json", "${model.url}/v1"]

server:
  entry: ${server.command}

files:
  servers.json: ${servers}
