# Also describes claude.ai. The version is the date of the documentation.
format: 1
id: claude-desktop
name: Claude Desktop
version: 2027-01-09

rules:
  - cause: slow-call
    when: {call-over: 240s}
    effect: dropped
    reason: Waits 240 s for a result.
    evidence: docs
    source: &connectors https://claude.com/docs/connectors/building
  - cause: large-result
    when: {result-over: {max: 150000, unit: characters, overflow: truncated}}
    effect: altered
    reason: Limits a result to about 150,000 characters. The documentation does not say what happens to a larger one.
    evidence: docs
    source: *connectors
