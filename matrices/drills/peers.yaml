# Hostile peers of the harness. Truncated streams are tested in harness/src/run/, and remote schema references in
# harness/tests/cli/peers.rs. Unless a drill tests a timeout, its timeout is long, so that only a limit can end the run.

# Messages that never end.
- name: security/peers/endless-line
  fixture: [--fault, endless-line]
  transports: [stdio]
  drill:
    command: &check ["{mcproof}", check, --timeout, 30s, --only, "tools/*", "{target}"]
    expect: {exit: 3, output: {$contains: over the limit of}, megabytes: &bounded {$max: 600}}
- name: security/peers/endless-body
  fixture: [--revision, 2025-11-25, --fault, endless-line-in-list]
  transports: [streamable-http, sse]
  drill:
    command: &lock ["{mcproof}", lock, --lock, lock.json, --timeout, 30s, "{target}"]
    expect: {exit: 3, output: {$contains: over the limit of 64 MiB}, megabytes: &one-message {$max: 250}}
- name: security/peers/endless-line-recorded
  fixture: [--fault, endless-line-at-start]
  transports: [stdio]
  drill:
    command: ["{mcproof}", record, "{target}"]
    stdin: |
      {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}
      {"jsonrpc":"2.0","id":2,"method":"ping"}
    expect: {exit: 3, output: {$contains: over the limit of 64 MiB}, megabytes: *one-message}
- name: security/peers/endless-event
  fixture: [--fault, endless-event]
  transports: [sse]
  drill:
    command: &hasty-test ["{mcproof}", test, t.yaml, --revision, 2025-11-25, --timeout, 1s, "{target}"]
    files: &echo {t.yaml: "steps: [{call: echo, arguments: {text: x}}]"}
    expect: {exit: 1, output: {$regex: 'took over|came within'}, megabytes: *one-message}
- name: security/peers/endless-stderr
  fixture: [--revision, 2025-11-25, --fault, endless-stderr-line]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 0, megabytes: &little {$max: 150}}}
- name: security/peers/trickle
  fixture: [--fault, trickles-notifications]
  drill:
    command: *hasty-test
    files: *echo
    expect: {exit: 1, output: {$regex: 'took over|came within'}, megabytes: *little}

# Floods.
- name: security/peers/notification-flood
  fixture: [--revision, 2025-11-25, --fault, floods-notifications]
  transports: [stdio]
  drill: {command: *check, expect: {exit: 3, output: {$contains: over 10000 messages in a row}, megabytes: *one-message}}
- name: security/peers/flood-at-start
  fixture: [--fault, floods-notifications-at-start]
  transports: [streamable-http]
  drill:
    command: ["{mcproof}", init, --timeout, 30s, "{target}"]
    expect: {exit: 3, output: {$contains: over 10000 messages in a row}, megabytes: *little}
- name: security/peers/request-flood
  fixture: [--fault, floods-requests-unread]
  transports: [stdio]
  drill:
    command: &test ["{mcproof}", test, t.yaml, --revision, 2025-11-25, --timeout, 30s, "{target}"]
    files: *echo
    expect: {exit: 1, output: {$contains: over 200 requests in a row}, megabytes: *little}
- name: security/peers/request-flood-measured
  fixture: [--fault, floods-requests]
  transports: [streamable-http]
  drill:
    command: ["{mcproof}", bench, --tool, media, --requests, "1", --timeout, 1s, "{target}"]
    expect: {exit: 1, output: {$contains: within}, megabytes: *little}
- name: security/peers/client-floods
  drill:
    command: ["{mcproof}", check-client, --revision, 2025-11-25, --timeout, 30s, --only, "client-framing/*", --,
      "{mcproof}", fixture-client, --flood, large, "{url}"]
    expect: {exit: 3, output: {$contains: more than the 320 MiB that a run keeps}, megabytes: *bounded}
- name: security/peers/proxy-floods
  drill:
    command: ["{mcproof}", check-proxy, --revision, 2025-11-25, --timeout, 30s, --,
      "{mcproof}", fixture-client, --flood, wide, "{server}"]
    expect: {exit: 3, output: {$contains: MiB that a run keeps}, megabytes: *bounded}

# JSON, lists and schemas.
- name: security/peers/deep-json
  fixture: [--revision, 2025-11-25, --fault, deep-json-in-list]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 3, output: {$contains: recursion limit}, megabytes: *little}}
- name: security/peers/wide-json
  fixture: [--fault, wide-json]
  transports: [stdio]
  drill: {command: *test, files: *echo, expect: {exit: 1, output: {$contains: once parsed}, megabytes: *one-message}}
- name: security/peers/endless-cursors
  fixture: [--revision, 2025-11-25, --fault, endless-cursors]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 3, output: {$contains: not ended by page 2000}, megabytes: *little}}
- name: security/peers/endless-large-pages
  fixture: [--revision, 2025-11-25, --fault, endless-large-pages]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 3, output: {$contains: not ended by page 9}, megabytes: *bounded}}
- name: security/peers/schema-cycles
  fixture: [--fault, schema-has-cycles]
  transports: [stdio]
  drill:
    command: &schemas ["{mcproof}", check, --revision, 2025-11-25, --only, tools/structured-content-conforms, --timeout, 30s, "{target}"]
    expect: {exit: 1, output: {$contains: is a required property}, megabytes: *little}
- name: security/peers/schema-pattern
  fixture: [--fault, schema-has-explosive-pattern]
  transports: [stdio]
  drill: {command: *schemas, expect: {exit: 3, output: {$contains: more work to apply}, megabytes: *little}}
- name: security/peers/schema-combinators
  fixture: [--fault, schema-has-explosive-combinators]
  transports: [stdio]
  drill: {command: *schemas, expect: {exit: 1, output: {$contains: locating the violation takes too much}, megabytes: *one-message}}
- name: security/peers/schema-asks-for-much
  fixture: [--fault, schema-asks-for-much]
  transports: [stdio]
  drill: {command: ["{mcproof}", init, --timeout, 30s, "{target}"], expect: {exit: 0, megabytes: *little}}
- name: security/peers/honest-16-mib
  fixture: [--fault, returns-16-mib]
  drill:
    command: *test
    files: {t.yaml: "steps: [{call: media, expect: {result: {content: [{text: {$length: 16777216}}]}}}]"}
    expect: {exit: 0, megabytes: *one-message}

# Processes. A drill also fails if it leaks a process.
- name: lifecycle/peers/never-reads
  fixture: [--fault, never-reads]
  drill:
    command: ["{mcproof}", check, --revision, 2025-11-25, --timeout, 200ms, "{target}"]
    expect: {exit: 3, output: {$contains: initialization timed out}}
- name: lifecycle/peers/stops-reading
  fixture: [--fault, stops-reading]
  transports: [stdio]
  drill:
    command: *hasty-test
    files:
      t.yaml:
        - "steps: [{call: echo, arguments: {text: x}}, {call: echo, arguments: {text: "
        - {repeat: x, times: 200000}
        - "}}]"
    expect: {exit: 1, output: {$regex: 'took over|came within'}}
- name: lifecycle/peers/ignores-term
  fixture: [--revision, 2025-11-25, --fault, ignores-term]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 0}}
- name: lifecycle/peers/new-session
  fixture: [--revision, 2025-11-25, --fault, forks-into-new-session]
  transports: [stdio]
  drill: {command: *lock, expect: {exit: 0}}
