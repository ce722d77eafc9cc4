# Pinned servers that need a container engine or another runtime. `.ci/containers` runs it.
# MCPROOF_NODE_IMAGE names a base image that has `node`: NAME@sha256:DIGEST, or the id of a local image.
format: 1
lock: runtimes.lock.json
fingerprints: ../reports/runtimes.fingerprints.json

pins:
  everything: {npm: ["@modelcontextprotocol/server-everything@2026.8.31"]}
  filesystem: {npm: ["@modelcontextprotocol/server-filesystem@2026.8.31"]}
  memory: {npm: ["@modelcontextprotocol/server-memory@2026.8.31"]}
  typescript-1:
    npm: ["@modelcontextprotocol/sdk@1.32.3", zod@4.7.4]
    files: [../peers/typescript/server-1.js, ../peers/typescript/features.js]
  typescript-2:
    npm: ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.3", zod@4.7.4]
    files: [../peers/typescript/server-2.js, ../peers/typescript/features.js]

targets:
  - &contained
    name: everything-in-a-container
    pin: everything
    image: ${MCPROOF_NODE_IMAGE}
    servers: &everything-servers
      stdio: {command: [mcp-server-everything, stdio]}
      streamable-http: {command: [mcp-server-everything, streamableHttp], env: {PORT: "{port}"}, url: "http://127.0.0.1:{port}/mcp"}
    # Each stdio connection starts a container, which is slow. third-party.yaml covers the other revisions.
    revisions: [2025-11-25]
    smoke: true
    strict: true
    timeout: 15s
    tests: [../peers/tests/everything.yaml]
    hints: ../peers/baselines/server-everything.hints.yaml
    baseline: ../peers/baselines/server-everything.yaml
  - <<: *contained
    name: gateway-to-a-container
    gateway: {}
    transports: [streamable-http]
    baseline: ../peers/baselines/gateway-to-everything.yaml

  # Each Node server on the last two long-term releases of Node, in its newest revision.
  - &everything
    <<: &node-26 {runtime: node 26, revisions: [2025-11-25], smoke: true, strict: true, timeout: 15s}
    name: server-everything/node-26
    pin: everything
    servers: *everything-servers
    tests: [../peers/tests/everything.yaml]
    hints: ../peers/baselines/server-everything.hints.yaml
    baseline: ../peers/baselines/server-everything.yaml
  - {<<: *everything, name: server-everything/node-24, runtime: node 24}

  - &filesystem
    <<: *node-26
    name: server-filesystem/node-26
    pin: filesystem
    servers: {stdio: {command: [mcp-server-filesystem, "{scratch}"]}}
    tests: [../peers/tests/filesystem.yaml]
    baseline: ../peers/baselines/server-filesystem.yaml
  - {<<: *filesystem, name: server-filesystem/node-24, runtime: node 24}

  - &memory
    <<: *node-26
    name: server-memory/node-26
    pin: memory
    servers: {stdio: {command: [mcp-server-memory], env: {MEMORY_FILE_PATH: "{scratch}/memory.jsonl"}}}
    tests: [../peers/tests/memory.yaml]
    baseline: ../peers/baselines/server-memory.yaml
  - {<<: *memory, name: server-memory/node-24, runtime: node 24}

  - &typescript-1
    <<: *node-26
    name: typescript-1/node-26
    pin: typescript-1
    servers: {stdio: {command: [node, "{pin}/server-1.js"]}}
    tests: [../peers/tests/minimal.yaml]
    baseline: ../peers/baselines/typescript-1.yaml
  - {<<: *typescript-1, name: typescript-1/node-24, runtime: node 24}

  - &typescript-2
    <<: *node-26
    name: typescript-2/node-26
    pin: typescript-2
    servers: {stdio: {command: [node, "{pin}/server-2.js"]}}
    revisions: [2026-07-28]
    tests: [../peers/tests/minimal.yaml]
    baseline: ../peers/baselines/typescript-2.yaml
  - {<<: *typescript-2, name: typescript-2/node-24, runtime: node 24}
