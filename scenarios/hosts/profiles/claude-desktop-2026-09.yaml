# Users reported this defect in August and September 2026, and the main report is closed. The profile is opt-in because
# later releases may not have the defect, and version 1 of the TypeScript SDK declares draft-07 in every outputSchema.
format: 1
id: claude-desktop-2026-09
name: Claude Desktop (September 2026)
version: 2.2553.1
opt-in: true

rules:
  - cause: output-schema
    when: {schema: {of: outputSchema, scope: root, keywords: [$schema], value: {$contains: draft-07}}}
    effect: dropped
    reason: Fails each call of a tool whose outputSchema declares draft-07.
    fix: Remove `$schema` from the outputSchema, or generate JSON Schema 2020-12.
    evidence: reports
    source: https://github.com/anthropics/claude-code/issues/86142
