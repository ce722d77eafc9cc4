# The controls for `omcp-off.yaml`: the same requests to a gateway with admission and audit enabled.

- id: gateway/omcp-on-fetches
  title: The server is asked for its attestation
  fix: Fetch the well-known document before connecting.
  steps:
    - {call: witness, expect: {result: {content: [{text: {$json: {fetches: {$min: 1}}}}]}}}

- id: gateway/omcp-on-advertises
  title: The handshake result declares the enabled omcp features
  fix: Declare the features as an experimental capability.
  watch:
    where: {request: {method: {$any: [initialize, server/discover]}}, succeeded: true}
    expect: {result: {capabilities: {experimental: {mcproof/omcp: {admission: {$type: string}, audit: {$type: string}}}}}}

- id: gateway/omcp-on-gives-reason
  title: A tool that is not on the allowlist is refused, with the reason
  fix: Put `tool_not_admitted` in `data.reason`.
  steps:
    - {call: save-note, arguments: {text: x}, expect: {error: {code: -32602, data: {reason: tool_not_admitted}}}}
