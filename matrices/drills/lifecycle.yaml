# Interrupts and kills. Like every drill, each also fails if it leaves a process or a temporary file.

- name: lifecycle/interrupted-check
  drill:
    command: ["{mcproof}", check, --timeout, 60s, --github, --baseline, known.yaml, --update-baseline,
              --json, r.json, --junit, r.xml, --html, r.html, --markdown, r.md, --badge, r.svg,
              --table, table.md, --comparison, sides.md, --, sh, server.sh]
    files: &stubborn
      # The server never responds, ignores TERM, and has a child process.
      server.sh: trap '' TERM; sleep 100 & touch started; exec sleep 100
      t.yaml: "steps: [{call: echo}]"
      servers.json: '{"mcpServers": {"s": {"command": "sh", "args": ["server.sh"]}}}'
      matrix.yaml: |
        targets:
          - {name: quick, fixture: [], transports: [stdio], revisions: ["2025-11-25"], only: [tools/unknown-name]}
          - {name: stuck, timeout: 60s, gateway: {}, transports: [streamable-http], servers: {stdio: {command: [sh, server.sh]}}}
    signals: &once [{send: INT, once-file: started}]
    expect:
      exit: 130
      output: {$all: [&partial {$regex: 'Partial run: .*interrupted\.\s+INTERRUPTED'}, {$contains: "::error title=Interrupted"}]}
      files: {$length: 8, $each: {$any: [{path: started}, {text: {$regex: Partial run|"partial"}}]}}
- name: lifecycle/interrupted-check-twice
  drill:
    command: ["{mcproof}", check, --timeout, 60s, --json, r.json, --, sh, server.sh]
    files: *stubborn
    # The second signal arrives during the server's shutdown, which takes over a second.
    signals: [{send: TERM, once-file: started}, {send: INT, once-output: interrupted}]
    expect:
      exit: 130
      output: *partial
      files: &marked {$contains: {path: r.json, text: {$json: {interrupted: true}}}}
- name: lifecycle/interrupted-check-client
  drill:
    command: ["{mcproof}", check-client, --timeout, 60s, --json, r.json, --, sh, server.sh, "{config}"]
    files: *stubborn
    signals: *once
    expect: {exit: 130, output: *partial, files: *marked}
- name: lifecycle/interrupted-check-proxy
  drill:
    command: ["{mcproof}", check-proxy, --timeout, 60s, --json, r.json, --, sh, server.sh, "{config}"]
    files: *stubborn
    signals: *once
    expect: {exit: 130, output: *partial, files: *marked}
- name: lifecycle/interrupted-test
  drill:
    command: ["{mcproof}", test, t.yaml, --timeout, 60s, --json, r.json, --revision, "2025-11-25", --, sh, server.sh]
    files: *stubborn
    signals: *once
    expect: {exit: 130, output: *partial, files: {$contains: {path: r.json, text: {$json: {interrupted: true, results: {$each: {outcome: blocked}}}}}}}
- name: lifecycle/interrupted-parity
  drill:
    command: ["{mcproof}", parity, t.yaml, --against, sh server.sh, --timeout, 60s, --json, r.json, --, "{mcproof}", fixture]
    files: *stubborn
    signals: *once
    expect: {exit: 130, output: *partial, files: *marked}
- name: lifecycle/interrupted-lock
  drill:
    command: ["{mcproof}", lock, --lock, l.json, --timeout, 60s, --json, r.json, --, sh, server.sh]
    files: *stubborn
    signals: *once
    expect: {exit: 130, output: *partial, files: {$all: [*marked, {$each: {path: {$not: l.json}}}]}}
- name: lifecycle/interrupted-drift
  drill:
    command: [sh, -c, '"$0" lock --lock l.json -- "$0" fixture && exec "$0" drift --lock l.json --timeout 60s --json r.json -- sh server.sh', "{mcproof}"]
    files: *stubborn
    signals: [{send: HUP, once-file: started}]
    expect: {exit: 130, output: *partial, files: *marked}
- name: lifecycle/interrupted-certify
  drill:
    command: ["{mcproof}", certify, matrix.yaml, --jobs, "1", --out, out, --json, r.json]
    files: *stubborn
    signals: *once
    expect:
      exit: 130
      output: *partial
      files:
        $contains:
          path: out/report.json
          text:
            $json:
              interrupted: true
              results: {$all: [{$contains: {target: quick, outcome: passed}}, {$contains: {target: stuck/stdio, outcome: blocked}}]}
- name: lifecycle/interrupted-gateway
  drill:
    command: ["{mcproof}", gateway, run, "s:any", --config, servers.json, --state-dir, state]
    files: *stubborn
    signals: *once
    expect: {exit: 130}

- name: lifecycle/killed-harness
  drill:
    needs: linux
    command: ["{mcproof}", check, --timeout, 60s, --, sh, -c, touch started; exec sleep 100]
    signals: &kill [{send: KILL, once-file: started}]
    expect: {exit: null}
- name: lifecycle/killed-gateway
  drill:
    needs: linux
    command: ["{mcproof}", gateway, run, "s:any", --config, servers.json, --state-dir, state]
    files:
      servers.json: '{"mcpServers": {"s": {"command": "sh", "args": ["-c", "touch started; exec sleep 100"]}}}'
    signals: *kill
    expect: {exit: null}
