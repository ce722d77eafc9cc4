# Hostile and ordinary input files. Pipes and links are in harness/tests/cli/files.rs, because a drill cannot create them.

# YAML. All formats use one parser, so each kind of invalid input is tested in only one format.
- name: security/files/alias-bomb
  drill:
    command: &test ["{mcproof}", test, t.yaml, --, "{mcproof}", fixture]
    files:
      t.yaml: |
        variables:
          a: &a [x, x, x, x, x, x, x, x, x]
          b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a]
          c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b]
          d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c]
          e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d]
          f: &f [*e, *e, *e, *e, *e, *e, *e, *e, *e]
          g: &g [*f, *f, *f, *f, *f, *f, *f, *f, *f]
          h: &h [*g, *g, *g, *g, *g, *g, *g, *g, *g]
    expect: {exit: 2, output: {$regex: 'yaml:7:\d+: the aliases expand past'}, megabytes: &little {$max: 200}}
- name: security/files/alias-of-long-text
  drill:
    command: &hints ["{mcproof}", check, --hints, h.yaml, --, "{mcproof}", fixture]
    files: {h.yaml: ["resources: [&a ", &huge {repeat: xxxxxxxxxx, times: 200000}, {repeat: ", *a", times: 900}, "]"]}
    expect: {exit: 2, output: {$regex: 'yaml:1:\d+: the aliases expand past', $max-length: 3000}, megabytes: *little}
- name: security/files/variable-bomb
  drill:
    command: *test
    files:
      t.yaml:
        - "variables:\n  a: "
        - {repeat: x, times: 1000}
        - "\n  b: "
        - {repeat: "${a}", times: 1000}
        - "\n  c: "
        - {repeat: "${b}", times: 10000}
        - "\nsteps: [{call: echo}]"
    expect: {exit: 2, output: {$contains: "t.yaml:4:3: the variables expand past"}, megabytes: *little}
- name: security/files/group-bomb
  drill:
    command: *test
    files:
      t.yaml: ["setup: [", {repeat: "{call: a},", times: 1500}, "]\ntests: [", {repeat: "{steps: [{call: a}]},", times: 1500}, "]"]
    expect: {exit: 2, output: {$contains: "t.yaml:2:1: the group's keys, copied to each of its tests, expand"}, megabytes: *little}
- name: security/files/title-bomb
  drill:
    command: *test
    files:
      t.yaml: ["table: r.csv\nsteps: [{call: '${row.a}'}]\ntitle: ", *huge]
      r.csv: {repeat: "a\n", times: 2000}
    expect: {exit: 2, output: {$contains: "t.yaml:1:1: the `id`, `title` and `fix` of all cases"}, megabytes: *little}
- name: security/files/deep-yaml
  drill:
    command: *test
    files: {t.yaml: [{repeat: "- ", times: 100000}, a]}
    expect: {exit: 2, output: {$regex: 'yaml:1:\d+: the file is nested past', $max-length: 3000}}
- name: security/files/duplicate-key-in-yaml
  drill:
    command: *hints
    files: {h.yaml: "tools:\n  echo: {safe: false}\n  echo: {safe: true}\n"}
    expect: {exit: 2, output: {$contains: "yaml:3:3: `echo` appears twice"}}
- name: security/files/huge-file
  drill:
    command: *test
    files: {t.yaml: {repeat: "# 0123456789abcd\n", times: 1000000}}
    expect: {exit: 2, output: {$contains: "t.yaml: it is over the limit of 16 MiB"}}
- name: security/files/huge-key
  drill:
    command: *test
    files: {t.yaml: ["? ", *huge, "\n: [", {repeat: "1,", times: 2000}, "]"]}
    expect: {exit: 2, output: {$contains: "t.yaml:1:3: the key is over the limit"}, megabytes: *little}
- name: security/files/huge-value
  drill:
    command: *test
    files: {t.yaml: ["connection: ", *huge]}
    expect: {exit: 2, output: {$regex: 'yaml:1:13: unknown variant `x+…', $max-length: 3000}}
- name: security/files/huge-name-in-baseline
  drill:
    command: ["{mcproof}", check, --baseline, b.yaml, --, "{mcproof}", fixture]
    files: {b.yaml: ["failures:\n  - check: ", *huge]}
    expect: {exit: 2, output: {$contains: "b.yaml:2:5: no check has the id", $max-length: 3000}}
- name: security/files/huge-glob-in-matrix
  drill:
    command: ["{mcproof}", certify, m.yaml, --out, out]
    files: {m.yaml: ["targets: [{name: a, fixture: [], only: [a", &stars {repeat: "*a", times: 500000}, "]}]"]}
    expect: {exit: 2, output: {$regex: 'target `a`.*over the limit of 8192 bytes', $max-length: 3000}, megabytes: *little}
- name: security/files/huge-regex
  drill:
    command: *test
    files: {t.yaml: ["steps: [{call: a, expect: {text: {$regex: '", {repeat: "(", times: 2000000}, "'}}}]"]}
    expect: {exit: 2, output: {$regex: 't.yaml:1:\d+: `\$regex` takes', $max-length: 3000}, megabytes: *little}
- name: security/files/folder-for-file
  drill:
    command: *hints
    files: {h.yaml/inside: ""}
    expect: {exit: 2, output: {$contains: "h.yaml: it is a directory"}}
- name: security/files/no-break-space
  drill:
    command: *test
    files: {t.yaml: "id:\u00a0pasted\nsteps: [{call: echo}]\n"}
    expect: {exit: 2, output: {$regex: '(?s)yaml:2:6.*no-break space'}}

# Includes.
- name: security/files/include-loop
  drill:
    command: &certify ["{mcproof}", certify, m/m.yaml, --out, out]
    files: {m/m.yaml: "include: [m.yaml]"}
    expect: {exit: 2, output: {$contains: "m.yaml:1:11: an included file is a list of targets"}}
- name: security/files/include-repeated
  drill:
    command: *certify
    files: {m/m.yaml: ["include: [i.yaml", {repeat: ", ./i.yaml", times: 1000}, "]"], m/i.yaml: "[{name: a, fixture: []}]"}
    expect: {exit: 2, output: {$contains: "m.yaml:1:19: `./i.yaml` is included twice"}}
- name: security/files/include-escape
  drill:
    command: *certify
    files: {m/m.yaml: "include: [../i.yaml]", i.yaml: "[]"}
    expect: {exit: 2, output: {$contains: "m.yaml:1:11: `../i.yaml` is outside"}}
- name: security/files/table-escape
  drill:
    command: *test
    files: {t.yaml: "table: '{mcproof}'\nsteps: [{call: '${row.a}'}]"}
    expect: {exit: 2, output: {$regex: "t.yaml:1:1: .* is outside the test's directory"}}

# Tables.
- name: security/files/csv-ragged
  drill:
    command: *test
    files:
      t.yaml: &sums |
        table: {file: r.csv, columns: {a: number}}
        steps: [{call: add, arguments: {a: "${row.a}", b: 1}, expect: {json: {sum: "${row.sum}"}}}]
      r.csv: "a,sum\n1,2\n1,5,2,5\n"
    expect: {exit: 2, output: {$contains: "r.csv:3: the row has 4 cells, and the header 2"}}
- name: security/files/csv-unterminated
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: ["a,sum\r1,2\r1,\"2\r", {repeat: "1,2\r", times: 100000}]}
    expect: {exit: 2, output: {$contains: "r.csv:3: a quote is opened and never closed"}}
- name: security/files/csv-quote-swallows-rows
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "case,a,sum\n\"one,1,2\ntwo,2,9\n\"three\",3,4\n"}
    expect: {exit: 2, output: {$contains: "r.csv:2: a quote is not closed at the end of its cell"}}
- name: security/files/csv-endless-header
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: {repeat: ",,,,,,,,,,", times: 1500000}}
    expect: {exit: 2, output: {$contains: "r.csv:1: no header ends within"}, megabytes: *little}
- name: security/files/csv-huge-cell
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: ["a,sum\n\"", {repeat: "some words\n", times: 50000}, "\",1\n"]}
    expect: {exit: 2, output: {$regex: '(?s)r.csv:2: column `a`.*is not of type number', $max-length: 3000}}
- name: security/files/duplicate-key-in-table
  drill:
    command: *test
    files: {t.yaml: "table: r.json\nsteps: [{call: '${row.a}'}]", r.json: '[{"a": 1, "a": 2}]'}
    expect: {exit: 2, output: {$contains: "r.json:1:11: `a` appears twice"}}

# JSON.
- name: security/files/duplicate-key-in-config
  drill:
    command: &list ["{mcproof}", gateway, list, --config, c.json, --state-dir, state]
    files: {c.json: &two-modes '{"mcpServers": {"a": {"command": "x", "env": {"MODE": "safe", "MODE": "rash"}}}}'}
    expect: &twice {exit: 2, output: {$regex: '`MODE` appears twice in one object (on|at) line 1 column \d+'}}
- name: security/files/duplicate-key-in-import
  drill:
    command: ["{mcproof}", gateway, import, c.json, --state-dir, state]
    files: {c.json: *two-modes}
    expect: *twice
- name: security/files/duplicate-key-in-trust-root
  drill:
    command: &serve ["{mcproof}", gateway, serve, --expose, direct, --config, c.json, --state-dir, state]
    files:
      c.json: '{"mcpServers": {}, "gateway": {"attestation": {"trustRoot": "trust.json", "requiredClearance": "a"}}}'
      trust.json: *two-modes
    expect: *twice
- name: security/files/duplicate-key-in-snapshots
  drill:
    command: *test
    files: {t.yaml: "steps: [{call: echo}]", t.snap.json: '{"format": 1, "snapshots": {"MODE": 1, "MODE": 2}}'}
    expect: *twice
- name: security/files/duplicate-key-in-lock
  drill:
    command: &drift ["{mcproof}", drift, --lock, l.json, --, "{mcproof}", fixture]
    files: {l.json: '{"format": 1, "tools": {"MODE": {}, "MODE": {}}}'}
    expect: *twice
- name: security/files/duplicate-key-in-saved-run
  drill:
    command: &report ["{mcproof}", report, run.json]
    files: {run.json: *two-modes}
    expect: *twice
- name: security/files/deep-config
  drill:
    command: *list
    files: {c.json: &deep ['{"tools": ', {repeat: "[", times: 1000000}]}
    expect: {exit: 2, output: {$regex: 'nesting depth exceeded on line 1 column \d+'}}
- name: security/files/deep-lock
  drill:
    command: *drift
    files: {l.json: *deep}
    expect: &too-deep {exit: 2, output: {$regex: 'recursion limit exceeded at line 1 column \d+'}}
- name: security/files/deep-saved-run
  drill:
    command: *report
    files: {run.json: *deep}
    expect: *too-deep
- name: security/files/huge-names-in-config
  drill:
    command: *list
    files: {c.json: ['{"mcpServers": {"', *huge, '": {"command": "x", "d', *huge, '": 1}}}']}
    expect: {exit: 2, output: {$contains: "a server name must be 1 to 128 bytes", $max-length: 3000}}
- name: security/files/huge-glob-in-config
  drill:
    command: *list
    files: {c.json: ['{"mcpServers": {"a": {"command": "x", "deny": ["', *stars, '"]}}}']}
    expect: {exit: 2, output: {$contains: "server `a`: its `allow` or `deny` is over the limit"}, megabytes: *little}

# A skill that cannot be read is left out, and the gateway serves the others.
- name: security/files/skills
  drill:
    command: *serve
    files:
      c.json: '{"mcpServers": {}}'
      state/skills/bomb/SKILL.md:
        ["---\nname: bomb\ndescription: &a ", {repeat: x, times: 50000}, "\nmore: [", {repeat: "*a,", times: 90}, "]\n---\n"]
      state/skills/twice/SKILL.md: "---\nname: twice\ndescription: One\ndescription: Two\n---\n"
      state/skills/wide/SKILL.md: {utf-16: "---\r\nname: wide\r\ndescription: Zoë's notes\r\n---\r\n"}
      state/skills/wide/my résumé.txt: ""
    stdin: >
      {"jsonrpc": "2.0", "id": 1, "method": "skills/list", "params": {"_meta":
      {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}}}
    expect:
      exit: 0
      output:
        $all:
          - {$regex: '`bomb` is left out: .* line \d'}
          - {$regex: '`twice` is left out: .*duplicate.* line 4'}
          - {$contains: "Zoë's notes"}
          - {$contains: "my%20r%C3%A9sum%C3%A9.txt"}

# Ordinary files, as Windows and spreadsheets save them.
- name: security/files/ordinary-tests
  drill:
    command: ["{mcproof}", test, mes tests, --, "{mcproof}", fixture]
    files:
      mes tests/été.yaml:
        utf-16: "steps:\r\n  - call: echo\r\n    arguments:\r\n      text: |\r\n        Zoë\r\n    snapshot: true\r\n"
      mes tests/été.snap.json:
        utf-16: "{\"format\": 1,\r\n\"snapshots\": {\"test\": {\"result\": {\"content\": [{\"type\": \"text\", \"text\": \"Zoë\\n\"}]}}}}"
      mes tests/sommes.yaml:
        - "\uFEFF- table: {file: mes données.csv, footer: 1}\r\n"
        - "  steps: &add [{call: add, arguments: {a: '${row.a}', b: 1}, expect: {json: {sum: '${row.sum}'}}}]\r\n"
        - "- {table: large.txt, steps: *add}\r\n- {table: lignes.json, steps: *add}\r\n- {table: l.table.yaml, steps: *add}\r\n"
      mes tests/mes données.csv: "\uFEFFRelevé;;\r\n;;\r\ncase;a;sum\r\nété;1,5;2,5\r\n\r\n\"a;\"\"b\"\"\";1.234,5;1.235,5\r\nTotal;1236;0\r\n"
      mes tests/large.txt: {utf-16: "case\ta\tsum\r\nÅsa\t2\t3\r\n"}
      mes tests/lignes.json: {utf-16: "[\r\n\t{\"case\": \"\\ud83d\\ude00\", \"a\": 2, \"sum\": 3}\r\n]"}
      mes tests/l.table.yaml: "\uFEFF- case: Zoë\r\n  a: 2\r\n  sum: 3\r\n"
    expect: {exit: 0, output: {$contains: "PASSED: 6 passed"}}
- name: security/files/ordinary-matrix
  drill:
    command: ["{mcproof}", certify, ma matrice/été.yaml, --out, mes résultats]
    files:
      ma matrice/été.yaml: {utf-16: "include:\r\n  - mes cibles.yaml\r\n"}
      ma matrice/mes cibles.yaml:
        - "\uFEFF- name: café\r\n  fixture: [--fault, prompt-has-system-role]\r\n  only: [prompts/message-role]\r\n"
        - "  revisions: [2025-11-25]\r\n  transports: [stdio]\r\n  baseline: déjà vu.yaml\r\n  hints: à noter.yaml\r\n"
      ma matrice/déjà vu.yaml: {utf-16: "failures:\r\n  - {check: prompts/message-role, subject: greeting, reason: Café}\r\n"}
      ma matrice/à noter.yaml: "\uFEFFtools:\r\n  echo: {arguments: {text: Zoë}}\r\n"
    expect: {output: {$contains: 1 known failure}}
- name: security/files/ordinary-config
  drill:
    command: ["{mcproof}", gateway, run, "café:echo", text=Zoë, --config, ma config.json, --state-dir, mon état]
    files:
      ma config.json:
        utf-16: "{\r\n// À moi\r\n\"mcpServers\": {\"café\": {\"command\": \"{mcproof}\", \"args\": [\"fixture\"],},},\r\n}"
    expect: {exit: 0, output: {$contains: Zoë}}
- name: security/files/one-anchor-for-many-tests
  drill:
    command: *test
    files: {t.yaml: ["- steps: &s [{call: echo, arguments: {text: a}}]\n", {repeat: "- steps: *s\n", times: 120}]}
    expect: {exit: 0, output: {$contains: "PASSED: 121 passed"}}
- name: security/files/snapshot-of-16-mib
  timeout: 3m
  drill:
    command: ["{mcproof}", test, t.yaml, --timeout, 2m, --, "{mcproof}", fixture]
    files:
      t.yaml:
        - "variables: {a: "
        - {repeat: x, times: 16384}
        - "}\nsteps: [{call: echo, snapshot: true, arguments: {text: '"
        - {repeat: "${a}", times: 1024}
        - "'}}]"
      t.snap.json:
        - '{"format": 1, "snapshots": {"test": {"result": {"content": [{"type": "text", "text": "'
        - {repeat: x, times: 16777216}
        - '"}]}}}}'
    expect: {exit: 0, output: {$contains: "PASSED: 1 passed"}, megabytes: {$max: 500}}
- name: security/files/csv-total-row
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "case;a;sum\none;1;2\nTotal;1;2\n;;\n"}
    expect: {exit: 2, output: {$contains: "r.csv:3: the last row could be a case or totals; give the table `footer: 1`"}}
- name: security/files/csv-note-row
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "case;a;sum\r\none;1;2\r\n\r\nFrom the ledger;;\r\n"}
    expect: {exit: 2, output: {$contains: "r.csv:4: the last row could be a case or a note"}}
- name: security/files/csv-repeated-header
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "a,sum\n1,2\na,sum\n2,3\n"}
    expect: {exit: 2, output: {$contains: "r.csv:3: the row repeats the header"}}
- name: security/files/csv-ambiguous-number
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "a;sum\n1,234;2\n"}
    expect: {exit: 2, output: {$contains: "r.csv:2: column `a`: `1,234` could be 1234 or 1.234"}}
- name: security/files/failed-rows-in-order
  drill:
    command: *test
    files: {t.yaml: *sums, r.csv: "case,a,sum\nfirst,1,0\nsecond,1,0\n"}
    expect: {exit: 1, output: {$regex: '(?s)FAILED t/first .*FAILED t/second '}}
