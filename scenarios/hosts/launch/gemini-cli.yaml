format: 1
api: gemini
pin: {npm: ["@google/gemini-cli@0.72.0"]}
lock: pins.lock.json

command: [gemini, -m, gemini-2.5-pro, -p, Go]

server:
  # The host discards some malformed responses, and by default then waits for 10 minutes.
  entry: {command: "${server.program}", args: "${server.arguments}", trust: true, timeout: 60000}

files:
  .gemini/settings.json:
    security: {auth: {selectedType: gemini-api-key}}
    privacy: {usageStatisticsEnabled: false}
    general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
    # Many similar calls in a row would be taken for a loop.
    model: {disableLoopDetection: true}
    mcpServers: ${servers}

env:
  GOOGLE_GEMINI_BASE_URL: ${model.url}
  GEMINI_API_KEY: dummy
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_CLI_NO_RELAUNCH: "true"
  METADATA_SERVER_DETECTION: none
