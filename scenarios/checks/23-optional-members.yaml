# Optional members that real clients leave out or add. The exploration already leaves out `params`, `_meta`, `context`
# and every capability, and the `*-may-be-omitted` checks leave out `arguments`.

- id: cancellation/reason-may-be-omitted
  title: The server keeps serving after a running call is cancelled with no reason
  fix: Treat `reason` as optional. VS Code sends only `requestId`.
  caught-by: [requires-cancellation-reason]
  applies: {transports: [stdio]}
  needs: [cancellation/running-request]
  steps:
    - {do: cancel-long-call-without-reason, expect: {}}

- id: tolerance/empty-meta
  title: A request with an empty _meta is served
  fix: Treat each member of `_meta` as optional, `progressToken` included.
  caught-by: [requires-progress-token]
  applies: {revisions: legacy}
  needs: [tolerance/unknown-meta-key]
  steps:
    - {request: "${list}", params: &empty-meta {_meta: {}}, expect: {succeeded: true}}
    - {call: "${tool.name}", arguments: "${tool.arguments}", params: *empty-meta, optional: true, expect: {refused: false}}

- id: completion/context-is-accepted
  title: A completion request is served with and without earlier arguments in its context
  fix: Accept `context`, and treat `context.arguments` as optional.
  caught-by: [requires-context-arguments]
  applies: {capability: completions, revisions: 2025-06-18..}
  steps:
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: &typed {name: "${completable.argument}", value: ""}}
      given: {succeeded: true}
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: *typed, context: {arguments: {}}}
      expect: {succeeded: true}
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: *typed, context: {}}
      expect: {succeeded: true}
  otherwise: the server does not complete that argument

# In a legacy revision, tolerance/initialize-extras sends these members.
- id: tolerance/client-details
  title: A request with every optional member of clientInfo, and nested capabilities, is served
  fix: Decode `clientInfo` and the capabilities with the types of the current schema, and ignore the members that the server does not use.
  caught-by: [rejects-client-icons]
  applies: {revisions: modern}
  steps:
    - request: "${probe}"
      params:
        _meta:
          io.modelcontextprotocol/clientInfo:
            name: mcproof
            version: "1"
            title: MCP conformance harness
            description: Checks a server against the specification.
            websiteUrl: https://example.com
            icons: [{src: "https://example.com/icon.png", mimeType: image/png, sizes: [48x48], theme: light}]
          io.modelcontextprotocol/clientCapabilities: {sampling: {context: {}, tools: {}}, elicitation: {form: {}, url: {}}}
      expect: {succeeded: true}
