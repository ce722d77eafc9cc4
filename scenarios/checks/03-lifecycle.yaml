# The handshake, version negotiation, ping, and the stateless era that replaces them.

- id: lifecycle/requested-revision
  title: The revision that --revision names is accepted
  fix: Support that revision, or leave it out of --revision or the target's `revisions`.
  caught-by: [always-answers-newest@..2025-06-18]
  even-if-declined: true
  rule: requested-revision
  otherwise: no revision was named

- id: lifecycle/initialize-is-answered
  title: initialize is answered in each revision, and for each client
  fix: Answer `initialize` whatever capabilities the client declares, and ignore those that the server does not know.
  caught-by: [exits-on-capable-client, refuses-form-elicitation@2025-11-25]
  even-if-declined: true
  rule: initialize-answered

- id: lifecycle/survives-discovery
  title: The server keeps serving when server/discover is its first request
  fix: Answer an unknown method with -32601 before the handshake too. If the SDK exits, upgrade it.
  caught-by: [exits-on-discovery]
  even-if-declined: true
  rule: survives-discovery

- id: lifecycle/keeps-serving
  title: Ordinary requests keep working throughout the run
  fix: Find the request in the traffic that leaves the server broken, and keep its failure from affecting later requests.
  caught-by: [fails-after-unknown-method@streamable-http]
  even-if-declined: true
  rule: keeps-serving

- id: http/second-session-is-accepted
  title: A second client gets a session too
  fix: Create a new transport and server object for each `initialize`, and keep them by session id.
  caught-by: [refuses-second-session]
  even-if-declined: true
  rule: second-session

- id: lifecycle/protocol-version-field
  title: The initialize result has a protocol version
  fix: Set `protocolVersion` to a date string.
  caught-by: [omits-protocol-version]
  shape: [InitializeResult.protocolVersion]

- id: lifecycle/server-info
  title: The initialize result has serverInfo, with a name and a version
  fix: Set both, as strings.
  caught-by: [omits-server-version]
  shape: [InitializeResult.serverInfo, Implementation.*]

- id: lifecycle/instructions
  title: The instructions, if any, are a string
  fix: Leave `instructions` out when there are none.
  caught-by: [instructions-are-null]
  shape: [InitializeResult.instructions]

- id: capabilities/shape
  title: The capabilities have the right types
  fix: Write an empty capability as {}, and not as [] or true.
  caught-by: [capabilities-are-arrays]
  shape: [InitializeResult.capabilities, DiscoverResult.capabilities, ServerCapabilities.*]

- id: capabilities/flags
  title: listChanged and subscribe are booleans
  fix: Write true or false, or leave the flag out.
  caught-by: [capability-flag-is-text]
  shape: [ListCapability.*, ResourcesCapability.*]

- id: lifecycle/agreed-version-exists
  title: The negotiated version is a published revision
  fix: Answer with a date from the server's own list.
  caught-by: [agrees-to-version-1-0, offers-a-stateless-revision]
  even-if-declined: true
  rule: agreed-version-exists

- id: lifecycle/future-version
  title: A request for a future version gets a version that the server then accepts
  fix: Return the newest version that the server supports. Do not return an error or echo the requested version.
  caught-by: [echoes-future-version, refuses-future-version]
  connection: fresh
  steps:
    - request: initialize
      params: {protocolVersion: "2099-01-01", capabilities: {roots: {}}, clientInfo: &client {name: mcproof, version: "1"}}
      expect:
        $any:
          - result: {protocolVersion: {$type: string, $not: "2099-01-01"}}
          # The specification's own example of an initialization error.
          - error: {code: -32602, data: {supported: {$min-length: 1, $each: {$type: string}}}}
      capture: {offered: /result/protocolVersion}
    - do: reconnect
    - request: initialize
      params: {protocolVersion: "${offered}", capabilities: {}, clientInfo: *client}
      optional: true
      expect: {result: {protocolVersion: "${offered}"}}

- id: lifecycle/invented-version
  title: A version that never existed is not accepted
  fix: Look the version up in a list of supported versions. Do not compare dates.
  caught-by: [echoes-past-version]
  needs: [lifecycle/future-version]
  connection: fresh
  steps:
    - request: initialize
      params: {protocolVersion: "2025-01-01", capabilities: {roots: {}, sampling: {}}, clientInfo: *client}
      expect: {$not: {result: {protocolVersion: "2025-01-01"}}}

- id: lifecycle/offers-latest-version
  title: The fallback version is the newest that the server supports
  fix: Fall back to the newest supported version.
  caught-by: [offers-oldest-version]
  applies: {revisions: 2025-03-26..}
  watch:
    of: [lifecycle/future-version]
    where: {request: {params: {protocolVersion: "2099-01-01"}}, result: {}}
    expect: {result: {protocolVersion: {$min: "${revision}"}}}

- id: lifecycle/answers-before-handshake
  title: Requests that come before the handshake are answered
  fix: Answer each with a result or an error, and keep reading.
  caught-by: [exits-before-initialize]
  connection: fresh
  steps:
    - {request: ping, expect: {answered: true}}
    - {request: initialize, params: {}, expect: {answered: true}}

- id: lifecycle/invalid-initialize
  title: An initialize with no version, capabilities or client is refused
  fix: Validate the parameters, and answer with -32602.
  caught-by: [accepts-empty-initialize]
  watch: {of: [lifecycle/answers-before-handshake], where: {request: {method: initialize}}, expect: {refused: true}}

- id: lifecycle/no-early-requests
  title: The server sends no request before notifications/initialized
  fix: Ask for roots when notifications/initialized arrives.
  caught-by: [asks-for-roots-early]
  rule: no-early-requests

- id: ping/is-answered
  title: ping gets a result
  fix: Answer ping with {}.
  caught-by: [ping-is-unknown, ignores-ping]
  watch: {of: [ping], must-answer: true, expect: {result: {$absent: false}}}

- id: ping/result-is-empty
  title: The result of ping is empty
  fix: Answer ping with {}.
  caught-by: [ping-says-pong]
  needs: [ping/is-answered]
  watch: {of: [ping], at: result, where: {$type: object}, expect: {$any: [{$max-length: 0}, {$max-length: 1, _meta: {}}]}}

- id: ping/before-handshake
  title: ping gets a result before the handshake
  fix: Exempt ping from the check for an initialized session.
  caught-by: [ping-needs-handshake]
  applies: {transports: [stdio, sse]}
  needs: [ping/is-answered]
  watch: {of: [lifecycle/answers-before-handshake], where: {request: {method: ping}}, expect: {succeeded: true}}

- id: lifecycle/methods-are-of-the-revision
  title: The server sends only methods of the negotiated revision
  fix: Check the negotiated version before sending a message of a newer revision.
  caught-by: [sends-task-status-everywhere@..2025-06-18]
  rule: method-in-revision

- id: discovery/is-answered
  title: server/discover gets a result
  fix: Implement server/discover.
  caught-by: [lacks-discovery]
  watch: {of: [hello], expect: {succeeded: true}}

- id: discovery/shape
  title: The result of server/discover lists supportedVersions as strings
  fix: Send `supportedVersions` as an array of dates.
  caught-by: [omits-supported-versions]
  shape: [DiscoverResult.*]

- id: discovery/lists-own-revision
  title: supportedVersions includes the revision of the request
  fix: List every revision that the server supports.
  caught-by: [lists-no-versions]
  needs: [discovery/shape]
  watch: {of: [hello], at: result.supportedVersions, expect: {$contains: "${revision}"}}

- id: discovery/listed-versions-work
  title: A listed revision with a handshake is accepted
  fix: List only revisions that the server accepts.
  caught-by: [lists-a-version-it-lacks]
  applies: {variables: [listed-legacy]}
  connection: fresh
  steps:
    - send:
        jsonrpc: "2.0"
        id: 1
        method: initialize
        params: {protocolVersion: "${listed-legacy}", capabilities: {}, clientInfo: *client}
      headers: &legacy-headers {mcp-protocol-version: $absent, mcp-method: $absent}
      wait: reply
      expect: {result: {protocolVersion: "${listed-legacy}"}}

- id: discovery/listed-stateless-version-works
  title: A listed stateless version is accepted
  fix: List only versions that requests may name.
  caught-by: [lists-a-version-it-refuses]
  needs: [discovery/is-answered]
  steps:
    - request: server/discover
      params: {_meta: {io.modelcontextprotocol/protocolVersion: "${listed-stateless}"}}
      headers: {mcp-protocol-version: "${listed-stateless}"}
      expect: {refused: false}

- id: stateless/first-request-needs-no-discovery
  title: A first request is served without server/discover
  fix: Keep no state between requests.
  caught-by: [needs-discovery-first]
  applies: {variables: [list]}
  connection: fresh
  steps:
    - {request: "${list}", expect: {succeeded: true}}

- id: stateless/client-info-is-optional
  title: A request with no clientInfo is served
  fix: Do not require clientInfo.
  caught-by: [requires-client-info]
  steps:
    - {request: "${probe}", params: &anonymous {_meta: {io.modelcontextprotocol/clientInfo: $absent}}, expect: {succeeded: true}}
    - {request: "${list}", params: *anonymous, optional: true, expect: {succeeded: true}}

- id: stateless/missing-version
  title: A request with no protocol version is refused
  fix: Require io.modelcontextprotocol/protocolVersion in `_meta`.
  caught-by: [assumes-the-version]
  needs: [discovery/is-answered]
  steps:
    - request: server/discover
      params: {_meta: {io.modelcontextprotocol/protocolVersion: $absent}}
      expect: {refused: true}
    # A server that supports both eras may serve this request, but not as a stateless one.
    - send: {jsonrpc: "2.0", id: no-meta, method: "${list}", params: {}}
      wait: reply
      optional: true
      expect: {$not: {result: {resultType: {$absent: false}}}}

- id: stateless/missing-capabilities
  title: A request with no client capabilities is refused
  fix: Require io.modelcontextprotocol/clientCapabilities in `_meta`.
  caught-by: [assumes-no-capabilities]
  steps:
    - {request: "${probe}", params: &incapable {_meta: {io.modelcontextprotocol/clientCapabilities: $absent}}, expect: {refused: true}}
    - {request: "${list}", params: *incapable, optional: true, expect: {refused: true}}

- id: stateless/missing-field-code
  title: The error for a missing _meta field has the code -32602
  fix: Use -32602 for a missing `_meta` field.
  caught-by: [wrong-missing-field-code]
  watch: {of: [stateless/missing-capabilities], expect: {error: {code: -32602}}}

- id: versioning/unknown-version
  title: A request in an unknown version is refused
  fix: Check the version of every request.
  caught-by: [serves-any-version]
  steps:
    - request: "${probe}"
      params: &future {_meta: {io.modelcontextprotocol/protocolVersion: "2099-01-01"}}
      headers: &future-header {mcp-protocol-version: "2099-01-01"}
      expect: {refused: true}
    - {request: "${list}", params: *future, headers: *future-header, optional: true, expect: {refused: true}}

- id: versioning/error-code
  title: The error for an unsupported version has the code -32022
  fix: Use UnsupportedProtocolVersionError.
  caught-by: [version-error-is-generic]
  watch: {of: [versioning/unknown-version], expect: {error: {code: -32022}}}

- id: versioning/error-lists-supported
  title: The error for an unsupported version lists the supported versions
  fix: Put them in `data.supported`.
  caught-by: [version-error-lacks-list]
  needs: [versioning/error-code]
  watch: {of: [versioning/unknown-version], expect: {error: {data: {supported: {$each: {$type: string}, $contains: "${revision}"}}}}}

- id: versioning/error-names-requested
  title: The error for an unsupported version names the requested version
  fix: Put it in `data.requested`.
  caught-by: [version-error-lacks-requested]
  needs: [versioning/error-lists-supported]
  watch: {of: [versioning/unknown-version], expect: {error: {data: {requested: "2099-01-01"}}}}

- id: versioning/refused-version-is-not-offered
  title: A refused version is not listed as supported
  fix: Build `data.supported` from the versions that the server accepts.
  caught-by: [offers-the-refused-version]
  even-if-declined: true
  rule: refused-version-not-offered

- id: versioning/initialize-error-names-versions
  title: The error for initialize names a supported version
  fix: Put the supported versions in the error's message or data.
  caught-by: [initialize-is-just-unknown]
  applies: {variables: [no-listed-legacy]}
  connection: fresh
  steps:
    - send: {jsonrpc: "2.0", id: 1, method: initialize, params: {protocolVersion: "2025-11-25", capabilities: {}, clientInfo: *client}}
      headers: *legacy-headers
      wait: reply
      given: {refused: true}
      expect: {error: {$any: [{message: {$contains: "${revision}"}}, {data: {supported: {$contains: "${revision}"}}}]}}
  otherwise: the server also supports a revision with a handshake

- id: stateless/result-type-is-present
  title: Every result has a resultType
  fix: "Add \"resultType\": \"complete\" to every ordinary result."
  caught-by: [lists-lack-result-type]
  shape: [Result.resultType]

- id: stateless/result-type-is-known
  title: Each resultType is one that the client knows
  fix: Use `complete` or `input_required`.
  caught-by: [invents-a-result-type]
  watch:
    where:
      result: {resultType: {$type: string}}
      $not:
        result: {resultType: task}
        request: {params: {_meta: {io.modelcontextprotocol/clientCapabilities: {extensions: {io.modelcontextprotocol/tasks: {}}}}}}
    expect: {result: {resultType: {$any: [complete, input_required]}}}

- id: stateless/results-name-the-server
  title: Every result has serverInfo in its _meta
  fix: Add it in the code that sends every result.
  caught-by: [results-are-anonymous]
  needs: [meta/is-an-object]
  watch: {at: result, where: {$type: object}, expect: {_meta: {io.modelcontextprotocol/serverInfo: {$absent: false}}}}

- id: stateless/server-info-shape
  title: serverInfo has a name and a version
  fix: Set both, as strings.
  caught-by: [server-info-is-a-string]
  shape: [ResultMeta.*, Implementation.*]

- id: stateless/no-server-requests
  title: The server sends no request
  fix: Return an InputRequiredResult instead.
  caught-by: [pings-a-stateless-client]
  watch: {each: notice, forbid: {id: {$type: [string, number]}, method: {$not: {$contains: notifications/}}}}

- id: stateless/no-undefined-protocol-code
  title: No error has an undefined code from -32023 to -32099
  fix: Use a code outside -32768 to -32000 for the server's own errors.
  caught-by: [invents-a-protocol-code]
  watch: {each: message, at: error.code, forbid: {$min: -32099, $max: -32023}}

- id: stateless/no-retired-code
  title: No error has the retired code -32002 or -32042
  fix: Use -32602 for a resource that does not exist, and an InputRequiredResult to send the user to a URL.
  caught-by: [keeps-the-old-not-found-code]
  watch: {each: message, at: error.code, forbid: {$any: [-32002, -32042]}}

- id: capabilities/extension-names
  title: Each extension has a prefixed name
  fix: Use a name of the form `com.example/name`.
  caught-by: [extension-has-no-prefix]
  rule: extension-names
  otherwise: the server declares no extension

- id: caching/ttl
  title: Each cacheable result has a valid ttlMs
  fix: "Add \"ttlMs\": 0 if the result should not be cached."
  caught-by: [list-lacks-cache-hints, ttl-is-negative]
  shape: [Cacheable.ttlMs]

- id: caching/scope
  title: Each cacheable result has a valid cacheScope
  fix: "Add \"cacheScope\": \"private\" unless the result is the same foreveryone."
  caught-by: [cache-scope-is-invalid]
  shape: [Cacheable.cacheScope]

- id: caching/one-scope-for-all-pages
  title: Every page of a list has the same cacheScope
  fix: Choose the scope once for the whole list.
  caught-by: [scope-varies-by-page]
  rule: one-cache-scope
  otherwise: no list has a second page

- id: caching/interim-results-have-no-hints
  title: No interim result has ttlMs or cacheScope
  fix: Add the hints only to complete results.
  caught-by: [interim-result-is-cacheable]
  watch: {at: result, where: {resultType: input_required}, expect: {ttlMs: {$absent: true}, cacheScope: {$absent: true}}}
  otherwise: nothing asked for input

- id: shutdown/exits-on-end-of-input
  title: The server exits when stdin closes
  fix: Stop timers and other work at the end of input.
  caught-by: [outlives-its-input]
  rule: exits-on-eof
  otherwise: the server was still busy with a cancelled call

- id: shutdown/exits-on-term
  title: A server that keeps running after stdin closes exits on TERM
  fix: Do not ignore TERM, and exit within a second of it.
  caught-by: [ignores-term]
  rule: exits-on-term

- id: shutdown/no-descendant-survives
  title: No child process outlives the server
  fix: Stop child processes before exiting, or `exec` the real server from its launcher.
  caught-by: [leaves-a-child, leaves-a-daemon]
  rule: no-survivors
