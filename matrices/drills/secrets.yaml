# Secrets and peer text in every output. Each secret here is made up.

# A server that exits after writing its secret in each encoding: raw, in JSON once and twice, entirely in \u escapes,
# percent-encoded in three ways, in Base64 at each alignment and wrapped, truncated, and in its environment.
- name: security/secrets-in-check
  drill:
    needs: unix
    command: ["{mcproof}", check, --inherit-env, --github, --json, r.json, --junit, r.xml, --html, r.html, --markdown, r.md, --, sh, leak.sh]
    env: &secret {API_TOKEN: 'Qz7w é/?>"~Rk4v-made-up'}
    files: &leaky
      leak.sh: cat spellings.txt >&2; env | grep API_TOKEN >&2; exit 1
      spellings.txt: |
        Qz7w é/?>"~Rk4v-made-up
        "Qz7w \u00e9/?>\"~Rk4v-made-up"
        "\"Qz7w \\u00e9/?>\\\"~Rk4v-made-up\""
        \u0051\u007A\u0037\u0077\u0020\u00E9\u002F\u003F\u003E\u0022\u007E\u0052\u006B\u0034\u0076\u002D\u006D\u0061\u0064\u0065\u002D\u0075\u0070
        Qz7w%20%C3%A9%2F%3F%3E%22~Rk4v-made-up
        Qz7w+%c3%a9%2f%3f%3e%22~Rk4v-made-up
        Qz7w%2520%25c3%25a9%252f%253f%253e%2522~Rk4v-made-up
        UXo3dyDDqS8/PiJ+Ums0di1tYWRlLXVweXk=
        eFF6N3cgw6kvPz4iflJrNHYtbWFkZS11cHl5
        eHhRejd3IMOpLz8+In5SazR2LW1hZGUtdXB5eQ==
        UXo3dyDDqS8/Pi
          J+Ums0di1tYWRlLXVweXk=
        Qz7w é/?>…
      t.yaml: "steps: [{call: echo}]"
      servers.json: '{"mcpServers": {"s": {"command": "sh", "args": ["leak.sh"], "env": {"PLAIN": "${API_TOKEN}"}}}}'
      matrix.yaml: |
        targets:
          - {name: direct, servers: {stdio: {command: &leak [sh, leak.sh], env: &env {KEY: "${API_TOKEN}"}}}}
          - {name: started, servers: {sse: {command: *leak, env: *env, url: /sse}}}
    expect:
      exit: 3
      output: &redacted {$contains: "[redacted]", $not: &spelling {$regex: Qz7w|Rk4v|u007A|3dyDDq|6N3cgw|Rejd3I|1tYWRl|YtbWFk|R2LW1h}}
      files: &clean {$each: {text: {$not: *spelling}}}
- name: security/secrets-in-check-client
  drill:
    needs: unix
    command: ["{mcproof}", check-client, --env, API_TOKEN, --revision, "2025-11-25", --json, r.json, --, sh, leak.sh]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-check-proxy
  drill:
    needs: unix
    command: ["{mcproof}", check-proxy, --env, API_TOKEN, --revision, "2025-11-25", --json, r.json, --, sh, leak.sh, "{server}"]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-test
  drill:
    needs: unix
    command: ["{mcproof}", test, t.yaml, --config, servers.json, --json, r.json]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-parity
  drill:
    needs: unix
    command: ["{mcproof}", parity, t.yaml, --env, API_TOKEN, --against, sh leak.sh, --json, r.json, --, "{mcproof}", fixture]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-init
  drill:
    needs: unix
    command: ["{mcproof}", init, --inherit-env, --, sh, leak.sh]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-record
  drill:
    needs: unix
    command: ["{mcproof}", record, --, sh, leak.sh]
    env: *secret
    files: *leaky
    expect: {exit: 1, output: *redacted, files: *clean}
- name: security/secrets-in-bench
  drill:
    needs: unix
    command: ["{mcproof}", bench, --inherit-env, --json, r.json, --, sh, leak.sh]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}
- name: security/secrets-in-certify
  drill:
    needs: unix
    command: ["{mcproof}", certify, matrix.yaml, --out, out]
    env: *secret
    files: *leaky
    expect: {exit: 1, output: *redacted, files: *clean}
- name: security/secrets-in-gateway-log
  drill:
    needs: unix
    command: ["{mcproof}", gateway, run, "s:any", --verbose, --config, servers.json, --state-dir, state]
    env: *secret
    files: *leaky
    expect: {exit: 3, output: *redacted, files: *clean}

- name: security/secrets-in-a-long-line-of-stderr
  drill:
    needs: unix
    command: ["{mcproof}", check, --env, API_KEY=Qz7w-made-up-Rk4v, --json, r.json, --, sh, -c, cat line.txt >&2]
    files:
      # The retained last 8 KiB of stderr begin inside the secret.
      line.txt: [Qz7w-made-up-Rk4v, {repeat: ".", times: 8186}]
    expect: {exit: 3, files: [{text: {$json: {startup: {stderr: *redacted}}}}]}

# The fixture echoes the arguments of these tests.
- name: security/secrets-in-tables-and-snapshots
  drill:
    command: ["{mcproof}", test, t.yaml, --update-snapshots, --json, r.json, --, "{mcproof}", fixture]
    env: *secret
    files:
      users.csv: "case,password\nfirst,Qz7w-in-a-cell\n"
      t.yaml: |
        - id: kept
          table: users.csv
          steps: [{call: echo, arguments: {text: "${row.password} ${env.API_TOKEN}"}, snapshot: true}]
        - id: failed
          table: users.csv
          steps: [{call: echo, arguments: {text: "${row.password} ${env.API_TOKEN}"}, expect: {text: other}}]
    expect:
      exit: 1
      output: *redacted
      files: {$all: [*clean, {$contains: {path: t.snap.json, text: *redacted}}]}
- name: security/secrets-in-a-recording
  drill:
    command: ["{mcproof}", record, --, "{mcproof}", fixture]
    env: {API_TOKEN: Qz7w/made-up}
    stdin: |
      {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}
      {"jsonrpc":"2.0","method":"notifications/initialized"}
      {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","arguments":{"text":"see Qz7w%2fmade-up"}}}
    expect: {exit: 0, files: [{path: recorded.yaml, text: {$contains: echo, $not: *spelling}}]}
- name: security/secrets-in-a-lock
  drill:
    # One secret is the description of one of the fixture's tools. The other is a tool's name, which must stay.
    command: ["{mcproof}", lock, --lock, l.json, --env, 'HEADERS={"X-Api-Key": "Adds two numbers", "X-Token": "save-note"}', --, "{mcproof}", fixture]
    expect: {exit: 0, files: [{text: {$all: [{$contains: "[redacted]"}, {$contains: save-note}], $not: {$contains: Adds two numbers}}}]}
- name: security/secrets-in-a-rerun
  drill:
    command: ["{mcproof}", check, --only, stdio/only-messages-on-stdout, --revision, "2025-11-25", --json, r.json,
              --env, "DATABASE=postgres://me:Qz7w'$Rk4v@db/x", --, "{mcproof}", fixture, --fault, prints-a-banner]
    expect: {exit: 1, output: {$contains: --env DATABASE --, $not: *spelling}, files: *clean}
- name: security/secrets-in-a-usage-error
  drill:
    command: ["{mcproof}", check, --timeout, "https://me:Qz7w-made-up@example.invalid/mcp"]
    expect: {exit: 2, output: *redacted}
- name: security/secrets-in-a-quoted-line
  drill:
    command: ["{mcproof}", certify, matrix.yaml]
    files:
      matrix.yaml: |
        targets:
          - headers: {Authorization: Bearer Qz7w-made-up}
            nmae: mistyped
    expect: {exit: 2, output: {$contains: nmae, $not: *spelling}}

- name: security/peer-text-stays-text
  drill:
    command: ["{mcproof}", test, t.yaml, --junit, r.xml, --html, r.html, --markdown, r.md, --json, r.json, --, "{mcproof}", fixture]
    files:
      t.yaml: |
        steps:
          - call: echo
            arguments: {text: "\e[2J\u009b\u202e ]]><peer> ``` \n::error::peer ##[error]peer"}
            expect: {text: other}
    expect:
      exit: 1
      output: {$contains: peer, $not: {$regex: '[\x1b\x9b\x{202e}]|(?m)^\s*::error|##\['}}
      files:
        $all:
          - $each: {text: {$contains: peer, $not: &active {$regex: '[\x1b\x9b\x{202e}]'}}}
          - $contains: {path: r.html, text: {$not: {$contains: <peer>}}}
          - $contains: {path: r.xml, text: {$not: {$contains: "]]><peer>"}}}
          - $contains: {path: r.md, text: {$contains: "````text"}}
- name: security/peer-text-in-a-snapshot
  drill:
    command: ["{mcproof}", test, t.yaml, --update-snapshots, --, "{mcproof}", fixture]
    files:
      t.yaml: 'steps: [{call: echo, arguments: {text: "\e\u009b\u202e"}, snapshot: true}]'
    expect: {exit: 0, files: [{text: {$contains: u202e, $not: *active}}]}
- name: security/peer-text-from-the-gateway
  drill:
    command: ["{mcproof}", gateway, run, "s:echo", "text=\u009b\u202e", --json, --config, servers.json, --state-dir, state]
    files:
      servers.json: '{"mcpServers": {"s": {"command": "{mcproof}", "args": ["fixture"]}}}'
    expect: {exit: 0, output: {$contains: u202e, $not: *active}}
