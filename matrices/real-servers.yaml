# What a user sees from plain `mcproof check` on eleven popular servers. Each has an empty home and working directory,
# dummy keys, and an API that answers 401. It needs Node 26, Python 3.11, Git and /usr/bin/chromium.
# Run it as `.ci/full real-servers`, which keeps the servers off the network.
format: 1
lock: real-servers.lock.json

pins:
  sequential-thinking: {npm: ["@modelcontextprotocol/server-sequential-thinking@2026.8.31"]}
  playwright: {npm: ["@playwright/mcp@0.0.88"]}
  notion: {npm: ["@notionhq/notion-mcp-server@2.7.0"]}
  desktop-commander: {npm: ["@wonderwhy-er/desktop-commander@0.3.5"]}
  dbhub: {npm: ["@bytebase/dbhub@2.1.0"]}
  azure: {npm: ["@azure/mcp@2.0.5"]}
  git: {pypi: [mcp-server-git==2026.10.19]}
  motherduck: {pypi: [mcp-server-motherduck==1.1.0]}
  atlassian: {pypi: [mcp-atlassian==0.26.2]}
  sqlite: {pypi: [mcp-server-sqlite==2025.4.25, mcp==1.30.0]}
  grafana: {pypi: [mcp-grafana==2.1.1]}

targets:
  # These have no MUST defect of their own, so they exit 0 in at most 40 lines.
  - &passing
    name: sequential-thinking
    pin: sequential-thinking
    servers: {stdio: {command: [mcp-server-sequential-thinking]}}
    timeout: 10m
    drill:
      command: &check ["{mcproof}", check, "{target}"]
      expect: &short-pass {exit: 0, output: {$not: {$regex: '(?:[^\n]*\n){41}'}}}
  - <<: *passing
    name: playwright
    pin: playwright
    servers:
      stdio:
        command: [playwright-mcp, --headless, --no-sandbox, --executable-path, /usr/bin/chromium]
        env: &own-temporary-directory {TMPDIR: "{scratch}"}
  - <<: *passing
    name: dbhub
    pin: dbhub
    servers: {stdio: {command: [dbhub, --transport, stdio, --demo]}}
  - <<: *passing
    name: git
    pin: git
    servers: {stdio: {command: [mcp-server-git, --repository, .]}}
    drill:
      command: [sh, -c, 'git init --quiet && exec "$@"', sh, "{mcproof}", check, "{target}"]
      expect: *short-pass
  - <<: *passing
    name: motherduck
    pin: motherduck
    servers:
      stdio:
        command: [mcp-server-motherduck, --db-path, ":memory:", --read-write]
        env: &no-update-check {FASTMCP_CHECK_FOR_UPDATES: "off"}
  - <<: *passing
    name: atlassian
    pin: atlassian
    servers:
      stdio: {command: [mcp-atlassian], env: {<<: *no-update-check, JIRA_URL: "{api}", JIRA_PERSONAL_TOKEN: dummy-token}}
    drill:
      command: &check-with-api [python3, &mock-api "{matrix-directory}/../peers/mock_api.py", --, "{mcproof}", check, "{target}"]
      expect: *short-pass
  - <<: *passing
    name: sqlite
    pin: sqlite
    servers: {stdio: {command: [mcp-server-sqlite, --db-path, test.db]}}
  - <<: *passing
    name: azure
    pin: azure
    servers:
      stdio:
        command: [azmcp, server, start]
        env:
          <<: *own-temporary-directory
          AZURE_TOKEN_CREDENTIALS: EnvironmentCredential
          AZURE_MCP_COLLECT_TELEMETRY: "false"

  # These exit 1, and the first check that the output names is a defect of their own.
  - name: notion
    pin: notion
    servers: {stdio: {command: [notion-mcp-server], env: {BASE_URL: "{api}", NOTION_TOKEN: dummy-token}}}
    timeout: 10m
    drill:
      command: *check-with-api
      expect: {exit: 1, output: {$regex: '\A[^/]*FAILED tools/(missing-argument|wrong-argument-type) '}}
  - name: desktop-commander
    pin: desktop-commander
    servers: {stdio: {command: [desktop-commander], env: *own-temporary-directory}}
    timeout: 10m
    drill:
      command: *check
      expect: {exit: 1, output: {$regex: '\A[^/]*FAILED tools/(wrong-argument-type|argument-outside-enum) '}}
  - name: grafana
    pin: grafana
    servers: {stdio: {command: [mcp-grafana], env: {GRAFANA_URL: "{api}", GRAFANA_SERVICE_ACCOUNT_TOKEN: dummy-token}}}
    timeout: 10m
    drill:
      command: [python3, *mock-api, --max-requests, "100", --, "{mcproof}", check, "{target}"]
      expect: {exit: 1, output: {$regex: '\A[^/]*FAILED tools/missing-argument '}}
