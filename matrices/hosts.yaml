# The real hosts, against a mock model. See docs/hosts-accuracy.md. Their pins are in scenarios/hosts/launch/.
format: 1

targets:
  # Each profile, on the seeded corpus. MCPROOF_CORPUS_SEED selects another seed.
  - {name: profile/claude-code, host: {id: claude-code, test: profile}}
  - {name: profile/codex, host: {id: codex, test: profile}}
  - {name: profile/gemini-cli, host: {id: gemini-cli, test: profile}}
  - {name: profile/copilot-cli, host: {id: copilot-cli, test: profile}}
  - {name: profile/opencode, host: {id: opencode, test: profile}}
  - {name: profile/openai-agents, host: {id: openai-agents, test: profile}}
  - {name: profile/ai-sdk, host: {id: ai-sdk, test: profile}}

  # The gateway under each host: `find`, `run`, `code` and direct exposure.
  - {name: gateway/claude-code, host: {id: claude-code, test: gateway}}
  - {name: gateway/codex, host: {id: codex, test: gateway}}
  - {name: gateway/gemini-cli, host: {id: gemini-cli, test: gateway}}
  - {name: gateway/copilot-cli, host: {id: copilot-cli, test: gateway}}
  - {name: gateway/opencode, host: {id: opencode, test: gateway}}
  - {name: gateway/openai-agents, host: {id: openai-agents, test: gateway}}
  - {name: gateway/ai-sdk, host: {id: ai-sdk, test: gateway}}

  # The newest release of each host. A failure is only a warning, and shows that the host has changed.
  - {name: latest/claude-code, host: {id: claude-code, test: profile, latest: true}}
  - {name: latest/codex, host: {id: codex, test: profile, latest: true}}
  - {name: latest/gemini-cli, host: {id: gemini-cli, test: profile, latest: true}}
  - {name: latest/copilot-cli, host: {id: copilot-cli, test: profile, latest: true}}
  - {name: latest/opencode, host: {id: opencode, test: profile, latest: true}}
  - {name: latest/openai-agents, host: {id: openai-agents, test: profile, latest: true}}
  - {name: latest/ai-sdk, host: {id: ai-sdk, test: profile, latest: true}}
