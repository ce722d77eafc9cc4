format: 1
api: openai-responses
pin: {pypi: [openai-agents==0.32.0], files: [openai_agents_driver.py]}
lock: pins.lock.json

command: [python, "${pin}/openai_agents_driver.py", "${home}/servers.json"]

server:
  entry: ${server.command}

files:
  servers.json: ${servers}

env:
  OPENAI_BASE_URL: ${model.url}/v1
  OPENAI_API_KEY: dummy
