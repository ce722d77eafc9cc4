format: 1
id: gemini-cli
name: Gemini CLI
version: 0.72.0
revision: 2025-11-25
launch: ../launch/gemini-cli.yaml

names:
  prefix: mcp_{server}_
  prefix-once: true
  replace: {regex: "[^A-Za-z0-9_.:-]", with: _, utf-16: true}
  shorten: {max-length: 63, keep-start: 30, insert: "...", keep-end: 30}

client:
  structured-content-from-text: true

rules:
  - cause: unsupported-protocol
    when: {revision-not-in: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    effect: drops-list
    reason: Connects only to a server that accepts `initialize`.
    evidence: run
  - cause: slow-start
    when: {startup-over: 600s}
    effect: drops-list
    reason: Waits 10 minutes for a server to start.
    evidence: source
    source: &client packages/core/src/tools/mcp-client.ts in @google/gemini-cli 0.72.0

  # The list.
  - cause: later-page
    when: {pages-over: 1}
    effect: dropped
    reason: Reads only the first page of tools.
    evidence: run
  - include: typescript-sdk-tools
  - include: typescript-sdk-output-schemas
  # Its release of Zod does not accept an object with the key `constructor` as a record.
  - cause: property-name
    when: {member: {at: /inputSchema/properties/constructor, matches: &present {$absent: false}}}
    effect: drops-list
    reason: Drops every tool if one has a top-level property named `constructor`.
    fix: &rename Rename the property.
    evidence: run
  - cause: property-name
    when: {member: {at: /outputSchema/properties/constructor, matches: *present}}
    effect: drops-list
    reason: Drops every tool if one has a top-level output property named `constructor`.
    fix: *rename
    evidence: run
  # The policy of `trust: true` allows the names `mcp_SERVER_*`, and a session without a terminal denies all others.
  - when: prefix-changed
    effect: dropped
    reason: Hides a trusted server's tool in a non-interactive session, unless its shown name starts with `mcp_SERVER_`.
    fix: Give the server a name of at most 25 ASCII letters, digits and `-` in the host's configuration, other than `mcp`.
    evidence: run
  - cause: name-collision
    when: {name-collision: {keeps: last}}
    effect: dropped
    reason: Keeps only the last of the tools that have the same name after it renames them.
    evidence: run

  # What the model receives for a tool.
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Replaces each character of a name but letters, digits, `_`, `-`, `.` and `:` with `_`.
    evidence: run
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Replaces the middle of a name with `...` if the name has over 63 characters with its prefix.
    evidence: run
  - cause: property-name
    when: {member: {at: /inputSchema/properties/__proto__, matches: {$absent: false}}}
    effect: altered
    edit: remove
    reason: Removes a top-level property named `__proto__`.
    evidence: run
  - cause: host-addition
    when:
      schema:
        keywords: [type]
        value: {$any: [[{$type: string}, "null"], ["null", {$type: string}]]}
    effect: altered
    silent: true
    edit: nullable-type
    reason: Rewrites a list of one type and "null" as that type with `nullable`.
    evidence: run
  - cause: host-addition
    when: {member: {at: /description, matches: {$absent: true}}}
    effect: altered
    silent: true
    edit: {replace: ""}
    reason: Sends an empty description for a tool that has none.
    evidence: run
  - cause: host-addition
    when: {member: {at: /inputSchema/properties, matches: {$absent: true}}}
    effect: altered
    silent: true
    edit: {replace: {}}
    reason: Adds `properties` to an inputSchema that has none.
    evidence: run
  - cause: property-name
    when: {member: {at: /inputSchema/properties/wait_for_previous, matches: *present}}
    effect: altered
    reason: Replaces a property named `wait_for_previous` with its own.
    fix: *rename
    evidence: source
    source: packages/core/src/tools/tools.ts in @google/gemini-cli 0.72.0
  - cause: host-addition
    when: {member: {at: /inputSchema/properties/wait_for_previous, matches: {$any: [{$absent: true}, {$absent: false}]}}}
    effect: altered
    silent: true
    edit:
      replace:
        type: boolean
        description: >-
          Set to true to wait for all previously requested tools in this turn to complete before starting.
          Set to false (or omit) to run in parallel. Use true when this tool depends on the output of previous tools.
    reason: Adds its own parameter `wait_for_previous` to every tool.
    evidence: run

  # Results.
  - cause: slow-call
    when: {call-over: 600s}
    effect: dropped
    reason: Waits 10 minutes for a result.
    evidence: source
    source: *client
  - cause: invalid-result
    when: {json-text: {$not: {$type: object}}}
    effect: dropped
    reason: Replaces a result with an error if it has no `structuredContent` and its first text is JSON other than an object, such as an array or a number.
    fix: 'Wrap the value in an object, such as `{"items": [...]}`, or return `structuredContent` too.'
    evidence: run
  - cause: invalid-result
    when: {result: {structuredContent: {constructor: *present}}}
    effect: dropped
    reason: Replaces a result with an error if its `structuredContent` or its JSON text has the top-level key `constructor`.
    fix: *rename
    evidence: run
  - include: typescript-sdk-results
  - cause: structured-content
    when: structured-content
    given-result: &success {isError: {$not: true}}
    effect: dropped
    reason: Shows the model only the content blocks, and not `structuredContent`.
    evidence: run
  - cause: block-type
    when:
      block:
        $any:
          - {type: {$any: [image, audio]}, mimeType: &audio-or-video {$regex: ^(audio|video)/}}
          - {type: resource, resource: {text: {$absent: true}, mimeType: *audio-or-video}}
    given-result: *success
    effect: dropped
    reason: Replaces audio and video with a notice.
    evidence: run
  - cause: large-result
    # The limit of 40,000 includes the 41 characters of the tags around the text.
    when: {result-over: {max: 39959, unit: utf-16, overflow: saved-to-file}}
    given-result: {isError: {$not: true}, content: {$length: 1}}
    effect: altered
    reason: Saves a text of over 40,000 characters to a file, and shows the model its start and its end.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 65536, unit: bytes, overflow: saved-to-file}}
    given-result: *success
    effect: altered
    reason: Saves a result of over 64 KiB to a file, and shows the model a part of it.
    evidence: run
