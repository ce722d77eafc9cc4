# Small clients on the official SDKs at pinned versions. Needs Node 26 and Python 3.11, or newer. The rmcp client is in peers.yaml.
# The baselines list only real defects, each with a reason, so a false positive also fails this matrix.
format: 1
lock: clients.lock.json

pins:
  typescript-1:
    npm: ["@modelcontextprotocol/sdk@1.32.3", zod@4.7.4]
    files: [../peers/typescript/client-1.js, ../peers/typescript/routine.js]
  typescript-2:
    npm: ["@modelcontextprotocol/client@2.6.0"]
    files: [../peers/typescript/client-2.js, ../peers/typescript/routine.js]
  python: {pypi: [mcp==2.4.1], files: [../peers/python/client.py]}

targets:
  - <<: &thorough {strict: true, timeout: 15s}
    name: typescript-1-client
    pin: typescript-1
    clients: {stdio: &one {command: [node, "{pin}/client-1.js"]}, streamable-http: *one, sse: *one}
    baseline: ../peers/baselines/typescript-1-client.yaml
  - <<: *thorough
    name: typescript-2-client
    pin: typescript-2
    clients: {stdio: &two {command: [node, "{pin}/client-2.js"]}, streamable-http: *two, sse: *two}
    baseline: ../peers/baselines/typescript-2-client.yaml
  - <<: *thorough
    name: python-client
    pin: python
    clients: {stdio: &python {command: [python, "{pin}/client.py"]}, streamable-http: *python, sse: *python}
    baseline: ../peers/baselines/python-client.yaml
