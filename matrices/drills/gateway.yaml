# Hostile peers of the gateway. Each command is the gateway itself, so `megabytes` is the gateway's peak memory.
# Cases that need several clients, or HTTP behind the gateway, are in harness/tests/gateway/hostile/.

# Servers that send too much. A size limit must end these, so the timeouts keep their defaults.
- name: security/gateway-server/endless-line
  drill: &patient
    command: &echo ["{mcproof}", gateway, run, "s:echo", text=hi, --config, servers.json, --state-dir, state]
    files: &usual
      servers.json: '{"mcpServers": {"s": {"command": "{mcproof}", "args": ["fixture", "--fault", "${FAULT}"]}}}'
    env: {FAULT: endless-line}
    expect: &too-large {exit: 3, output: {$regex: a message is over the limit of 64 MiB}, megabytes: {$max: 200}}
- name: security/gateway-server/endless-line-at-start
  drill: {<<: *patient, env: {FAULT: endless-line-at-start}, expect: *too-large}
- name: security/gateway-server/endless-pages
  drill:
    <<: *patient
    env: {FAULT: endless-large-pages}
    expect: {exit: 3, output: {$regex: "tools/list has over 10000 pages, 200000 items or 128 MiB"}, megabytes: {$max: 250}}

# Servers that never respond to the request, whatever else they send.
- name: security/gateway-server/trickle
  drill: &hasty
    command: *echo
    files:
      servers.json: >-
        {"mcpServers": {"s": {"command": "{mcproof}", "args": ["fixture", "--fault", "${FAULT}", "--revision", "2025-11-25"],
        "callTimeoutMs": 300}}}
    env: {FAULT: trickles}
    expect: {exit: 3, output: {$regex: it gave no response within 300ms}, megabytes: {$max: 100}}
- {name: security/gateway-server/endless-junk, drill: {<<: *hasty, env: {FAULT: endless-junk}}}
- {name: security/gateway-server/notification-flood, drill: {<<: *hasty, env: {FAULT: floods-notifications}}}
- {name: security/gateway-server/list-change-flood, drill: {<<: *hasty, env: {FAULT: floods-list-changes}}}
- {name: security/gateway-server/response-flood, drill: {<<: *hasty, env: {FAULT: floods-responses}}}
- {name: security/gateway-server/request-flood-unread, drill: {<<: *hasty, env: {FAULT: floods-requests-unread}}}
- name: security/gateway-server/never-reads
  drill: &hasty-start
    command: *echo
    files:
      servers.json: >-
        {"mcpServers": {"s": {"command": "{mcproof}", "args": ["fixture", "--fault", "${FAULT}"], "startTimeoutMs": 300}}}
    env: {FAULT: never-reads}
    expect: {exit: 3, output: {$regex: see `startTimeoutMs`|it gave no response within 300ms}, megabytes: {$max: 100}}
- {name: security/gateway-server/endless-cursors, drill: {<<: *hasty-start, env: {FAULT: endless-cursors}}}

# Servers that violate the protocol, and still respond.
- name: security/gateway-server/endless-stderr
  drill: &answered
    <<: *patient
    env: {FAULT: endless-stderr}
    expect: {exit: 0, output: {$regex: ^hi}, megabytes: {$max: 100}}
- {name: security/gateway-server/endless-stderr-line, drill: {<<: *answered, env: {FAULT: endless-stderr-line}}}
- {name: security/gateway-server/deep-json, drill: {<<: *answered, env: {FAULT: deep-json}}}
- {name: security/gateway-server/deep-json-in-list, drill: {<<: *answered, env: {FAULT: deep-json-in-list}}}
- {name: lifecycle/gateway-server/ignores-term, drill: {<<: *answered, env: {FAULT: ignores-term}}}
- {name: lifecycle/gateway-server/forks-into-new-session, drill: {<<: *answered, env: {FAULT: forks-into-new-session}}}

# Schemas, which a dry run validates against and `find` renders as types.
- name: security/gateway-schema/explosive-combinators
  drill:
    command: &rehearse ["{mcproof}", gateway, run, "s:forecast", --dry-run, --config, servers.json, --state-dir, state]
    files: *usual
    env: {FAULT: schema-has-explosive-combinators}
    expect: {exit: 1, output: {$regex: its schema could not be applied within 5 s and 192 MiB}, megabytes: {$max: 100}}
- name: security/gateway-schema/cycles
  drill:
    command: *rehearse
    files: *usual
    env: {FAULT: schema-has-cycles}
    expect: {exit: 1, output: {$regex: the parameters are not valid}, megabytes: {$max: 100}}
- name: security/gateway-schema/explosive-pattern
  drill:
    command: ["{mcproof}", gateway, run, "s:add", c=a, --dry-run, --config, servers.json, --state-dir, state]
    files: *usual
    env: {FAULT: schema-has-explosive-pattern}
    expect: {exit: 1, output: {$regex: its schema (cannot be used|could not be applied)}, megabytes: {$max: 100}}
- name: security/gateway-schema/signature-of-combinators
  drill: &signed
    command: ["{mcproof}", gateway, find, --signatures, --no-model, --config, servers.json, --state-dir, state]
    files: *usual
    env: {FAULT: schema-has-explosive-combinators}
    expect: {exit: 0, output: {$regex: 's\.forecast\(args.*unknown'}, megabytes: {$max: 100}}
- {name: security/gateway-schema/signature-of-cycles, drill: {<<: *signed, env: {FAULT: schema-has-cycles}}}

# Clients on stdio. In each drill except the first, the gateway must still respond to a ping.
- name: security/gateway-client/endless-line
  drill: &served
    command: ["{mcproof}", gateway, serve, --no-model, --config, servers.json, --state-dir, state]
    files: {servers.json: '{"mcpServers": {}}'}
    stdin: {repeat: 0123456789abcdef, times: 5000000}
    expect: {exit: 2, output: {$regex: a message is over the limit of 64 MiB}, megabytes: {$max: 200}}
- name: security/gateway-client/deep-json
  drill:
    <<: *served
    stdin:
      - {repeat: "[", times: 200000}
      - &ping "\n{\"jsonrpc\":\"2.0\",\"id\":\"last\",\"method\":\"ping\"}\n"
    expect: {exit: 0, output: {$regex: '(?s)Parse error.*"id":"last","result"'}, megabytes: {$max: 100}}
- name: security/gateway-client/huge-batch
  drill:
    <<: *served
    stdin: ["[", {repeat: "1,", times: 1500000}, "1]", *ping]
    expect: {exit: 0, output: {$regex: '(?s)a batch has at most 10000 messages.*"id":"last","result"'}, megabytes: {$max: 120}}
- name: security/gateway-client/wide-message
  drill:
    <<: *served
    stdin: ['{"jsonrpc":"2.0","id":1,"method":"ping","params":{', {repeat: '"":1,', times: 200000}, '"":1}}', *ping]
    expect: {exit: 0, output: {$regex: '(?s)has over 100000 members.*"id":"last","result"'}, megabytes: {$max: 100}}
- name: security/gateway-client/notification-flood
  drill:
    <<: *served
    stdin: [{repeat: "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/roots/list_changed\"}\n", times: 20000}, *ping]
    expect: {exit: 0, output: {$regex: '^\{"jsonrpc":"2.0","id":"last","result"'}, megabytes: {$max: 100}}
