# Checks for a gateway in either mode, in front of the fixture `--with omcp`, whose handshake result has an omcp field.

- id: gateway/omcp-tolerated-in-handshake
  title: A client that declares omcp capabilities is served
  fix: Ignore the capabilities that are not known.
  applies: {revisions: legacy}
  connection: fresh
  steps:
    - request: initialize
      params:
        protocolVersion: "${revision}"
        capabilities: {experimental: {tech.omcp/atsa: {v: "1.0"}}}
        clientInfo: {name: mcproof, version: "1"}
      expect: {result: {protocolVersion: "${revision}", capabilities: {tools: {$type: object}}}}

- id: gateway/omcp-tolerated-from-client
  title: A call with omcp fields reaches its server as it was sent
  fix: Relay the `_meta` keys that are not known.
  steps:
    - call: witness
      params: {_meta: {tech.omcp/purpose: a test}}
      expect: {result: {content: [{text: {$json: {params: {_meta: {tech.omcp/purpose: a test}}}}}]}}

- id: gateway/omcp-tolerated-from-server
  title: A result with omcp fields reaches its client as it was sent
  fix: Relay the `_meta` keys that are not known.
  steps:
    - {call: witness, expect: {result: {_meta: {tech.omcp/attestation: {v: "1.0"}}}}}
