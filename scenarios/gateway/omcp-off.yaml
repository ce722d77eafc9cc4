# Checks for a gateway in compatibility mode, in front of the fixture `--with omcp`. `omcp-on.yaml` has the control for each.

- id: gateway/omcp-off-fetches-nothing
  title: The gateway fetches no attestation, and sends no omcp field to the server
  fix: Apply no admission in compatibility mode.
  steps:
    - {call: witness, expect: {result: {content: [{text: {$all: [{$json: {fetches: 0}}, {$not: {$regex: omcp}}]}}]}}}

- id: gateway/omcp-off-advertises-nothing
  title: The handshake result has no experimental capability
  fix: Declare no omcp feature in compatibility mode.
  watch:
    where: {request: {method: {$any: [initialize, server/discover]}}, succeeded: true}
    expect: {result: {capabilities: {experimental: {$absent: true}}}}

- id: gateway/omcp-off-adds-no-field
  title: A denial has no omcp reason code
  fix: Add no `data.reason` in compatibility mode.
  steps:
    - {call: save-note, arguments: {text: x}, expect: {error: {code: -32602, data: {$absent: true}}}}
