# A `source` is a path in https://github.com/zed-industries/zed at a2696d9a576.
format: 1
id: zed
name: Zed
version: 1.36.0
revision: 2025-11-25

names:
  replace: {regex: "[^A-Za-z0-9_-]", with: _}
  shorten: {max-length: 64, keep-start: 64}

rules:
  - cause: slow-start
    when: {startup-over: 60s}
    effect: drops-list
    reason: Waits 60 s for a server to start.
    evidence: source
    source: &client crates/context_server/src/client.rs
  - cause: unsupported-protocol
    when: {revision-not-in: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    effect: drops-list
    reason: Supports the revisions from 2024-11-05 to 2025-11-25.
    evidence: source
    source: crates/context_server/src/protocol.rs
  - cause: invalid-definition
    when: {member: {at: /description, matches: {$type: [number, boolean, object, array]}}}
    effect: drops-list
    reason: Cannot parse a list in which a description is neither a string nor null.
    evidence: source
    source: &types crates/context_server/src/types.rs
  - cause: invalid-definition
    when: {member: {at: /inputSchema, matches: {$absent: true}}}
    effect: drops-list
    reason: Cannot parse a list in which a tool has no inputSchema.
    evidence: source
    source: *types
  - cause: later-page
    when: {pages-over: 1}
    effect: dropped
    reason: Reads only the first page of `tools/list`.
    evidence: source
    source: &registry crates/agent/src/tools/context_server_registry.rs
  - cause: name-collision
    when: {name-collision: {keeps: last-by-name}}
    effect: dropped
    reason: Keeps only one of a server's tools that have the same shown name.
    evidence: source
    source: &thread crates/agent/src/thread.rs
  - cause: name-characters
    when: {renamed-by: characters}
    effect: altered
    reason: Replaces each character of a name but letters, digits, `_` and `-` with `_`.
    evidence: source
    source: *thread
  - cause: long-name
    when: {renamed-by: length}
    effect: altered
    reason: Truncates a name to 64 characters.
    evidence: source
    source: *thread
  - cause: references
    when: {schema: {scope: root, keywords: [$defs, definitions]}}
    effect: altered
    reason: Inlines each definition if every `$ref` resolves, and replaces a recursive `$ref` with an empty schema.
    evidence: source
    source: crates/language_model_core/src/tool_schema.rs
  - cause: slow-call
    when: {call-over: 60s}
    effect: dropped
    reason: Waits 60 s for a result.
    evidence: source
    source: *client
  - cause: invalid-result
    when: {result: {content: {$not: {$type: array}}}}
    effect: dropped
    reason: Cannot parse a result that has no `content` array.
    evidence: source
    source: *types
  - cause: structured-content
    when: structured-content
    effect: dropped
    reason: Ignores `structuredContent`.
    evidence: source
    source: *registry
  - cause: block-type
    when: {block: {type: {$any: [audio, resource, resource_link]}}}
    effect: dropped
    reason: Drops audio, embedded resources and resource links.
    evidence: source
    source: *registry
  - cause: block-type
    when: {block: {type: image}}
    given-result: {isError: true}
    effect: dropped
    reason: Keeps only the text of an error result.
    evidence: source
    source: *registry
