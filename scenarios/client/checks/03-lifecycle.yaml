# The handshake, stateless request metadata, fallback between eras, and shutdown.

- id: client-lifecycle/requested-revision
  title: The client supports the revision that --revision requests
  fix: Support the revision, or remove it from --revision.
  caught-by: ["asks-for-the-oldest@2025-03-26..2025-11-25"]
  even-if-declined: true
  watch: {each: run, of: [mcproof, tools_call], expect: {declined: {$absent: true}}}

- id: client-lifecycle/initialize-comes-first
  title: No request except `ping` is sent before `initialize`
  fix: Send `initialize` before any other request.
  caught-by: [lists-before-initialize]
  watch:
    each: message
    where: {kind: request, method: {$not: {$any: [initialize, ping]}}}
    forbid: {is-greeted: false, method: {$absent: false}}

- id: client-lifecycle/initialize-params
  title: "`initialize` has a version, capabilities and `clientInfo`"
  fix: Send all three. Use `{}` for no capabilities.
  caught-by: [omits-capabilities]
  shape: [InitializeParams.*]

- id: client-lifecycle/version-is-a-revision
  title: The version in `initialize` is the date of a revision
  fix: Send the newest revision that the client supports, such as `2025-11-25`.
  caught-by: [asks-for-latest]
  watch:
    each: message
    where: {method: initialize}
    expect: {params: {protocolVersion: {$regex: '^\d{4}-\d{2}-\d{2}$'}}}

- id: client-lifecycle/client-info-shape
  title: "`clientInfo` has a name and a version"
  fix: Send both as strings.
  caught-by: [omits-own-version]
  shape: [Implementation.*]

- id: client-lifecycle/capabilities-shape
  title: Each declared capability is an object
  fix: Declare a capability with `{}`, and omit any that the client does not support.
  caught-by: [boolean-capability]
  shape: [ClientCapabilities.*, ListCapability.*, SamplingCapability.*, ElicitationCapability.*]

- id: client-lifecycle/sends-initialized
  title: "`notifications/initialized` follows the handshake"
  fix: Send it as soon as the result of `initialize` arrives.
  caught-by: [skips-initialized]
  watch:
    each: run
    where: {methods: {$all: [{$contains: initialize}, {$contains: tools/list}]}}
    expect: {methods: {$contains: notifications/initialized}}

- id: client-lifecycle/initialized-precedes-requests
  title: No request is sent before `notifications/initialized`
  fix: Over HTTP, wait for its 202 before sending a request.
  caught-by: [lists-before-initialized]
  needs: [client-lifecycle/initialize-comes-first, client-lifecycle/sends-initialized]
  watch:
    each: message
    where: {kind: request, method: {$not: {$any: [initialize, ping]}}}
    forbid: {is-initialized: false, method: {$absent: false}}

- id: client-lifecycle/initializes-once
  title: "`initialize` is sent once on a connection"
  fix: Keep the result of the first handshake.
  caught-by: [initializes-twice]
  watch: {each: message, where: {method: initialize}, forbid: {is-greeted: true, method: initialize}}

- id: client-lifecycle/awaits-initialize-result
  title: No request is sent while `initialize` is unanswered
  fix: Wait for the result.
  caught-by: [pipelines-after-initialize]
  connection: own
  serve:
    scenario: tools_call
    on: initialize
    steps: [{await: request, timeout: 200ms, expect: {came: false}}]

- id: client-lifecycle/leaves-unknown-version
  title: The client disconnects if the server returns an unknown version
  fix: Compare the result's `protocolVersion` with the supported ones, and disconnect.
  caught-by: [accepts-any-version]
  connection: own
  serve:
    scenario: tools_call
    on: initialize
    hello: {protocolVersion: "1999-01-01"}
    steps:
      - reply: {}
      - {await: tools/list, expect: {came: false}}

- id: client-lifecycle/uses-offered-capabilities
  title: The client uses only capabilities that the server declared
  fix: Check the server's capabilities before sending a request.
  caught-by: [sets-level-unoffered]
  watch: {each: message, where: {kind: request}, forbid: {is-offered: false, method: {$absent: false}}}

- id: client-lifecycle/methods-of-the-revision
  title: The client sends only methods of the negotiated revision
  fix: Choose each method by the negotiated revision.
  caught-by: [listens-in-legacy@legacy, pings-in-modern@modern]
  watch: {each: message, forbid: {is-of-revision: false, method: {$absent: false}}}

- id: client-meta/is-present
  title: Each request has `_meta`
  fix: Add the version and the capabilities to every request, lists included.
  caught-by: [omits-meta]
  applies: {revisions: modern}
  shape: [RequestParams._meta]

- id: client-meta/protocol-version
  title: Each request has the protocol version
  fix: Set `io.modelcontextprotocol/protocolVersion` in `_meta`.
  caught-by: [omits-meta-version]
  shape: [RequestMeta.io.modelcontextprotocol/protocolVersion]

- id: client-meta/capabilities
  title: Each request declares the client's capabilities
  fix: Set `io.modelcontextprotocol/clientCapabilities` in `_meta`, with `{}` for none.
  caught-by: [omits-meta-capabilities]
  shape: [RequestMeta.io.modelcontextprotocol/clientCapabilities]

- id: client-meta/client-info
  title: Each request identifies the client
  fix: Set `io.modelcontextprotocol/clientInfo` in `_meta`.
  caught-by: [omits-meta-info]
  watch:
    each: message
    where: {kind: request, params: {_meta: {}}}
    expect: {params: {_meta: {io.modelcontextprotocol/clientInfo: {$absent: false}}}}

- id: client-meta/extension-ids
  title: The id of each declared extension has a prefix
  fix: Use an id such as `com.example/feature`.
  caught-by: [bare-extension-id]
  otherwise: the client declares no extension
  watch:
    each: message
    at: client.extensions
    expect: {$schema: {propertyNames: {pattern: '^[A-Za-z][A-Za-z0-9.-]*/'}}}

- id: client-era/probes-first
  title: The first request is `server/discover`
  fix: Send `server/discover` first, so that a legacy server fails immediately without running a request.
  caught-by: [lists-before-the-probe]
  watch: {each: message, where: {position: 0}, expect: {method: server/discover}}

- id: client-era/falls-back
  title: After falling back to `initialize`, the client uses the legacy protocol
  fix: Stop sending the stateless `_meta` keys after a handshake.
  caught-by: [keeps-modern-meta]
  otherwise: the client does not fall back to `initialize`, which is optional
  connection: own
  serve:
    scenario: tools_call
    on: opening
    speaks: 2025-11-25
    steps:
      - reply: {error: {code: -32601, message: Method not found}}
      - {await: initialize, given: {came: true}}
      - reply: {}
      - await: tools/list
        expect: {$not: {params: {_meta: {io.modelcontextprotocol/protocolVersion: "${revision}"}}}}

- id: client-era/falls-back-on-invalid-params
  title: The client also falls back after error -32602
  fix: Fall back on every error except those that the stateless revisions define.
  caught-by: [falls-back-on-one-code]
  needs: [client-era/falls-back]
  connection: own
  serve:
    scenario: tools_call
    on: opening
    speaks: 2025-11-25
    steps:
      - reply: {error: {code: -32602, message: Invalid request parameters}}
      - {await: initialize, expect: {came: true}}

- id: client-era/falls-back-on-server-error
  title: The client also falls back after a server-defined error
  fix: Fall back on every error except those that the stateless revisions define.
  caught-by: [falls-back-on-one-code]
  needs: [client-era/falls-back]
  connection: own
  serve:
    scenario: tools_call
    on: opening
    speaks: 2025-11-25
    steps:
      - reply: {error: {code: -32000, message: The server is not initialized}}
      - {await: initialize, expect: {came: true}}

- id: client-era/stays-after-modern-error
  title: The client does not fall back after an error that the stateless revisions define
  fix: On -32022, choose a version from `supported`, or fail.
  caught-by: [always-falls-back]
  connection: own
  serve:
    scenario: tools_call
    on: opening
    steps:
      - reply:
          error: {code: -32022, message: Unsupported version, data: {supported: ["2099-01-01"], requested: "${revision}"}}
      - {await: initialize, expect: {came: false}}

- id: client-era/retries-a-supported-version
  title: A rejected request is retried with a version that the error lists
  fix: On -32022, choose a version from `supported` and retry, even if it is the same version.
  caught-by: [gives-up-at-a-refusal]
  connection: own
  serve:
    scenario: request-metadata
    on: opening
    steps:
      - reply:
          error: {code: -32022, message: Unsupported version, data: {supported: ["${revision}"], requested: "${revision}"}}
      - {await: request, expect: {params: {_meta: {io.modelcontextprotocol/protocolVersion: "${revision}"}}}}

- id: client-stdio/restarts-the-server
  title: A server that has exited is restarted
  fix: Start a new process for the next request.
  caught-by: [never-reconnects@stdio]
  connection: own
  serve:
    steps:
      - do: restart
      - {await: report, expect: {came: true}}

- id: client-shutdown/closes-input-first
  title: The client closes the server's stdin and waits for it to exit
  fix: Close stdin, and send a signal only if the server is still running after a timeout.
  caught-by: [kills-at-once]
  connection: own
  serve:
    scenario: tools_call
    on: shutdown
    steps:
      - {await: cue, expect: {kind: input-closed}}
      - {await: termination, timeout: 50ms, expect: {came: false}}

- id: client-shutdown/ends-a-lingering-server
  title: A server that ignores the end of its stdin is terminated
  fix: Wait for the process, then send TERM, and then KILL.
  caught-by: [abandons-the-server]
  otherwise: the client ended the server without closing its stdin
  connection: own
  serve:
    scenario: tools_call
    on: shutdown
    steps:
      - {await: cue, given: {kind: input-closed}}
      - {await: termination, timeout: 30s, expect: {came: true}}
