# The version is that of @cline/core. A `source` is a path in https://github.com/cline/cline at a42df8c8d5.
format: 1
id: cline
name: Cline
version: 0.0.95
revision: 2025-11-25

# Cline appends the hash to a short name too if it replaces a character. The predicted name omits that hash.
names:
  prefix: "{server}__"
  replace: {regex: "[^A-Za-z0-9_-]+", with: _}
  hash: {of: "{server}__{tool}", digits: 8, max-length: 64}

rules:
  - cause: slow-start
    when: {startup-over: 10s}
    effect: drops-list
    reason: Waits 10 s for a server to start.
    evidence: source
    source: &client sdk/packages/core/src/extensions/mcp/client.ts
  - cause: unsupported-protocol
    when: {revision-not-in: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    effect: drops-list
    reason: Opens each session with `initialize`.
    evidence: source
    source: *client
  - cause: later-page
    when: {pages-over: 1}
    effect: dropped
    reason: Reads only the first page of `tools/list`.
    evidence: source
    source: *client
  - cause: invalid-definition
    when: {member: {at: /inputSchema, matches: {$not: {$type: [object, array]}}}}
    effect: dropped
    reason: Drops a tool whose inputSchema is not an object.
    evidence: source
    source: *client
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Replaces the characters of a name but letters, digits, `_` and `-` with `_`, and appends a hash.
    evidence: source
    source: &names sdk/packages/core/src/extensions/mcp/name-transform.ts
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Truncates a prefixed name of over 64 characters, and appends a hash.
    evidence: source
    source: *names
  - cause: slow-call
    when: {call-over: 60s}
    effect: dropped
    reason: Waits 60 s for a result.
    evidence: source
    source: sdk/packages/shared/src/mcp.ts
  - cause: large-result
    when: {result-over: {max: 8000, unit: characters, overflow: saved-to-file}}
    effect: altered
    reason: Truncates a result to 8,000 characters, and caches the whole text for the model to read.
    evidence: source
    source: sdk/packages/core/src/session/services/message-builder.ts
