# Cursor's source is not public. The version is the month of the latest report.
format: 1
id: cursor
name: Cursor
version: 2026-02

# The limit counts the two names with no separator.
names:
  prefix: "{server}"

rules:
  - cause: long-name
    when: {name-over: 59}
    effect: dropped
    reason: Drops a tool if the server's name and the tool's name have 60 or more characters together.
    evidence: reports
    source: https://github.com/ComposioHQ/composio/issues/2788
