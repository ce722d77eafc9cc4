# The pins of the launch files in this directory. After a change, run `mcproof pin --lock-only` on this file to update pins.lock.json.
format: 1
lock: pins.lock.json
pins:
  claude-code: {npm: ["@anthropic-ai/claude-code@2.1.361"]}
  codex: {npm: ["@openai/codex@0.183.0"]}
  gemini-cli: {npm: ["@google/gemini-cli@0.72.0"]}
  copilot-cli: {npm: ["@github/copilot@1.0.102"]}
  opencode: {npm: [opencode-ai@1.19.6]}
  openai-agents: {pypi: [openai-agents==0.32.0]}
  ai-sdk: {npm: [ai@7.1.30, "@ai-sdk/mcp@2.0.126", "@ai-sdk/openai-compatible@3.0.112"]}
