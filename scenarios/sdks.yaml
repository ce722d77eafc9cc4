# How each SDK is recognised on the wire, and the defects that it passes on to every server. docs/sdks.md has the
# format, and the rule for what belongs here. matrices/sdks.yaml compares this file with the SDKs themselves.

probes:
  unknown-method: {method: mcproof/no-such-method}
  numeric-cursor: {method: "${list}", params: {cursor: 7}}
  numeric-arguments: {method: tools/call, params: {name: mcproof-no-such-tool, arguments: 7}}
  # For the SDKs in which a server's middleware can answer `tools/call` before the SDK validates it.
  numeric-reference: {method: completion/complete, params: {ref: 7}}
  unknown-resource: {method: resources/read, params: {uri: "mcproof-no-such://resource"}}

sdks:
  typescript-1:
    name: TypeScript SDK 1
    signature:
      unknown-method: &typescript-method-not-found {error: {$exact: {code: -32601, message: Method not found}}}
      numeric-cursor: &zod-internal-error
        error: {code: -32603, message: {$regex: '^\[\n  \{\n    "', $json: {$each: {path: {$contains: params}}}}}
      numeric-arguments: {$any: [*zod-internal-error, *typescript-method-not-found]}
    defects:
      - check: batch/requests-are-answered
        transports: [stdio]
        behaviour: &no-response {replies: []}
        seen-in: [typescript-1, typescript-1-low-level, typescript-1.17]
        evidence: The SDK negotiates 2025-03-26, which requires batches, and drops a line that holds an array.
      - check: batch/requests-are-answered
        transports: [sse]
        behaviour: {http: {status: 400, body: {$regex: "^Invalid message: "}}}
        seen-in: [typescript-1]
        evidence: The HTTP+SSE transport validates each POST as a single message.
      - check: batch/empty
        transports: [streamable-http]
        behaviour: {http: {status: 202}}
        seen-in: [typescript-1]
        evidence: An empty array is accepted as a batch of notifications.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [typescript-1, typescript-1-low-level, typescript-1.17]
        evidence: The stdio transport passes the parse error to `onerror`, and sends nothing.
      - check: jsonrpc/invalid-request-code
        transports: [streamable-http]
        behaviour: {error: {code: -32700, message: {$regex: "^Parse error"}}}
        fixed-in: TypeScript SDK 2.0
        seen-in: [typescript-1]
        evidence: Valid JSON that is not a request gets the parse error.
      - check: jsonrpc/invalid-params-code
        transports: &every-transport [stdio, streamable-http, sse]
        behaviour: *zod-internal-error
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-1, typescript-1-low-level, typescript-1.17]
        evidence: The validation error is thrown before the handler runs, and is sent as an internal error.
      - check: completion/missing-argument-code
        transports: *every-transport
        behaviour: *zod-internal-error
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-1, typescript-1.17]
        evidence: The validation error is thrown before the handler runs, and is sent as an internal error.
      - check: logging/invalid-level-code
        transports: *every-transport
        behaviour: *zod-internal-error
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-1]
        evidence: The validation error is thrown before the handler runs, and is sent as an internal error.
      - check: pagination/cursor-on-unpaged-list
        transports: *every-transport
        behaviour: &first-page-is-served {succeeded: true}
        seen-in: [typescript-1, typescript-1-low-level, typescript-1.17]
        evidence: Nothing in the SDK reads the cursor.
      - check: resources/unknown-uri-code
        transports: *every-transport
        behaviour: {error: {code: -32602, message: {$regex: '^MCP error -32602: Resource \S+ not found$'}}}
        seen-in: [typescript-1, typescript-1.17]
        evidence: "`McpServer` sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
      - check: tools/unknown-name-is-a-protocol-error
        transports: *every-transport
        behaviour: {result: {isError: true, content: [{text: {$regex: '^MCP error -32602: Tool \S+ not found$'}}]}}
        fixed-in: TypeScript SDK 2.0
        seen-in: [typescript-1]
        evidence: "`McpServer` catches its own protocol error, and returns it as a tool result."
      - check: tasks/ignored-when-undeclared
        transports: *every-transport
        behaviour: {error: {code: -32603, message: Server does not support task creation (required for tools/call)}}
        fixed-in: TypeScript SDK 2.0
        seen-in: [typescript-1, typescript-1-low-level]
        evidence: The SDK refuses the `task` parameter before the handler runs.

  typescript-2:
    name: TypeScript SDK 2
    signature:
      unknown-method: *typescript-method-not-found
      numeric-cursor:
        $any:
          - *zod-internal-error
          - error: {code: -32602, message: {$regex: '^Invalid params for \S+: \[\n  \{\n    "'}}
      numeric-arguments:
        $any:
          - error: {code: -32602, message: {$regex: '^Invalid tools/call request: \[\n  \{\n    "'}}
          - *typescript-method-not-found
    defects:
      - check: batch/requests-are-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [typescript-2, typescript-2-low-level]
        evidence: The SDK negotiates 2025-03-26, which requires batches, and drops a line that holds an array.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [typescript-2, typescript-2-low-level]
        evidence: The stdio transport skips a line that is not JSON.
      - check: versioning/unknown-version
        transports: [stdio]
        behaviour: {succeeded: true}
        seen-in: [typescript-2, typescript-2-low-level]
        evidence: On stdio the SDK checks the protocol version of the first request only.
      - check: pagination/cursor-on-unpaged-list
        transports: &stdio-and-http [stdio, streamable-http]
        behaviour: *first-page-is-served
        seen-in: [typescript-2, typescript-2-low-level]
        evidence: Nothing in the SDK reads the cursor.
      - check: resources/unknown-uri-code
        transports: *stdio-and-http
        behaviour: {error: {code: -32602, message: {$regex: "^Resource not found: "}, data: {uri: {$type: string}}}}
        seen-in: [typescript-2]
        evidence: "`McpServer` sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
      - check: jsonrpc/invalid-params-code
        transports: *stdio-and-http
        behaviour: *zod-internal-error
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-2.0]
        evidence: The validation error is thrown before the handler runs, and is sent as an internal error.
      - check: completion/missing-argument-code
        transports: *stdio-and-http
        behaviour: *zod-internal-error
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-2.0]
        evidence: The validation error is thrown before the handler runs, and is sent as an internal error.
      - check: http/version-header-missing
        transports: [streamable-http]
        behaviour: {succeeded: true}
        fixed-in: TypeScript SDK 2.6
        seen-in: [typescript-2.0]
        evidence: "`createMcpHandler` serves a stateless request that has no MCP-Protocol-Version header."
      - &typescript-dropped-response
        check: shutdown/answers-pending-call
        transports: [stdio]
        timing-dependent: true
        behaviour: &unanswered {answered: false}
        evidence: >-
          Seen on 2.6.0 with a handler that waits for a timer. The stdio transport closes at the end of stdin, and
          sends nothing after that.
      - {<<: *typescript-dropped-response, check: shutdown/last-response-is-complete}

  # Two of its defects break real hosts, and so are not listed: exiting on an unknown first request, and exiting when
  # a request is cancelled.
  python-1:
    name: Python SDK 1
    signature:
      unknown-method: &python-invalid-params
        error: {$exact: {code: -32602, message: Invalid request parameters, data: ""}}
      numeric-cursor: *python-invalid-params
      numeric-reference: *python-invalid-params
    defects:
      - check: batch/requests-are-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [python-1, python-1-low-level, python-1.12, fastmcp-3]
        evidence: The SDK negotiates 2025-03-26, which requires batches, and drops a line that holds an array.
      - check: batch/requests-are-answered
        transports: [streamable-http]
        behaviour: &python-validation-error
          http: {status: 400}
          error: {code: -32602, message: {$regex: '^Validation error: \d+ validation errors for '}}
        seen-in: [python-1, python-1.12, fastmcp-2, fastmcp-3]
        evidence: The transport validates each POST as a single message.
      - check: batch/requests-are-answered
        transports: [sse]
        behaviour: &python-sse-parse-error {http: {status: 400, body: Could not parse message}}
        seen-in: [python-1]
        evidence: The transport validates each POST as a single message.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [python-1, python-1-low-level, python-1.12, fastmcp-3]
        evidence: The SDK logs the parse error, and sends no response.
      - check: jsonrpc/invalid-request-code
        transports: [streamable-http]
        behaviour: *python-validation-error
        fixed-in: Python SDK 2.4
        seen-in: [python-1, python-1.12, fastmcp-2, fastmcp-3]
        evidence: Every validation error of the envelope is sent as -32602.
      - check: jsonrpc/unknown-method-code
        transports: *every-transport
        behaviour: *python-invalid-params
        fixed-in: Python SDK 2.0
        seen-in: [python-1, python-1-low-level, python-1.12, fastmcp-2, fastmcp-3]
        evidence: A request is validated against the union of all known requests, so an unknown method fails validation.
      - check: capabilities/logging-declared
        transports: *stdio-and-http
        behaviour: {message: {params: {logger: mcp.server.exception_handler}}}
        fixed-in: Python SDK 2.0
        seen-in: [python-1-low-level, fastmcp-2]
        evidence: The SDK itself sends a log message for unparsable input, whether or not logging is declared.
      - check: tools/unknown-name-is-a-protocol-error
        transports: *every-transport
        behaviour: {result: {isError: true}}
        seen-in: [python-1, python-1-low-level, python-1.12, fastmcp-2, fastmcp-3]
        evidence: The `call_tool` decorator turns each exception of its handler into a tool result, `McpError` included.
      - check: pagination/cursor-on-unpaged-list
        transports: *every-transport
        behaviour: *first-page-is-served
        seen-in: [python-1, python-1-low-level, python-1.12, fastmcp-2]
        evidence: Nothing in the SDK reads the cursor.
      - check: ping/before-handshake
        transports: [stdio]
        behaviour: *python-invalid-params
        fixed-in: Python SDK 1.30
        seen-in: [python-1.12]
        evidence: The session refuses each request that comes before `initialize`.
      - check: lifecycle/early-requests-succeed
        transports: [stdio, streamable-http]
        behaviour: *python-invalid-params
        fixed-in: Python SDK 1.30
        seen-in: [python-1.12]
        evidence: The session refuses each request that comes before `notifications/initialized`.
      - &python-dropped-response
        check: shutdown/answers-pending-call
        transports: [stdio]
        timing-dependent: true
        behaviour: *unanswered
        evidence: >-
          Seen on 1.12.4, 1.30.0 and FastMCP 3.4.18. The session ends with stdin, so timing decides whether a
          running handler can still respond.
      - {<<: *python-dropped-response, check: shutdown/last-response-is-complete}
      - check: encoding/survives-invalid-utf-8
        transports: [stdio]
        behaviour: *no-response
        exits: true
        fixed-in: Python SDK 1.30
        seen-in: [python-1.12]
        evidence: The stdio transport decodes strictly, and does not catch `UnicodeDecodeError`.
      - check: http/unknown-session-gets-404
        transports: [streamable-http]
        behaviour: {http: {status: 400, body: {$contains: "Bad Request: No valid session ID provided"}}}
        fixed-in: Python SDK 1.30
        seen-in: [python-1.12]
        evidence: The session manager treats an unknown session id as a missing one.

  python-1-high-level:
    name: Python SDK 1
    extends: python-1
    signature:
      unknown-resource: {error: {code: 0, message: "Unknown resource: mcproof-no-such://resource"}}
    defects:
      - check: capabilities/logging-declared
        transports: *every-transport
        behaviour: &log-message {message: {method: notifications/message}}
        seen-in: [python-1, python-1.12]
        evidence: "`Context.log` sends log messages, and `FastMCP` has no option that declares the capability."
      - check: resources/unknown-uri-code
        transports: *every-transport
        behaviour: &python-unknown-resource {error: {code: 0, message: {$regex: "^Unknown resource: "}}}
        seen-in: [python-1, python-1.12]
        evidence: The exception is sent with the code 0.
      - check: prompts/unknown-name-code
        transports: *every-transport
        behaviour: &python-unknown-prompt {error: {code: 0, message: {$regex: "^Unknown prompt: "}}}
        fixed-in: Python SDK 2.4
        seen-in: [python-1, python-1.12]
        evidence: The exception is sent with the code 0.
      - check: prompts/missing-argument-code
        transports: *every-transport
        behaviour: &python-missing-argument {error: {code: 0, message: {$contains: "Missing required arguments: "}}}
        fixed-in: Python SDK 2.4
        seen-in: [python-1, python-1.12]
        evidence: The exception is sent with the code 0.

  fastmcp-2:
    name: FastMCP 2
    extends: python-1
    signature:
      unknown-resource: {error: {code: 0, message: "Unknown resource: 'mcproof-no-such://resource'"}}
    defects:
      - check: capabilities/logging-declared
        transports: *stdio-and-http
        behaviour: *log-message
        fixed-in: FastMCP 3.4
        seen-in: [fastmcp-2]
        evidence: FastMCP 2 sends log messages, and has no option that declares the capability.
      - check: resources/unknown-uri-code
        transports: *stdio-and-http
        behaviour: *python-unknown-resource
        fixed-in: FastMCP 3.4
        seen-in: [fastmcp-2]
        evidence: The exception is sent with the code 0.
      - &fastmcp-unknown-prompt
        check: prompts/unknown-name-code
        transports: *stdio-and-http
        behaviour: *python-unknown-prompt
        fixed-in: FastMCP 4.2
        seen-in: [fastmcp-2, fastmcp-3]
        evidence: The exception is sent with the code 0.
      - &fastmcp-missing-argument
        check: prompts/missing-argument-code
        transports: *stdio-and-http
        behaviour: *python-missing-argument
        fixed-in: FastMCP 4.2
        seen-in: [fastmcp-2, fastmcp-3]
        evidence: The exception is sent with the code 0.
      - check: tasks/invalid-cursor
        transports: *stdio-and-http
        behaviour: {result: {$exact: {tasks: []}}}
        fixed-in: FastMCP 3.4
        seen-in: [fastmcp-2]
        evidence: FastMCP 2.14 always declares tasks, and answers each `tasks/list` with an empty list.
      - check: tasks/plain-tool-refuses-a-task
        transports: *stdio-and-http
        behaviour: {result: {isError: true, content: [{text: {$contains: does not support task-augmented execution}}]}}
        fixed-in: FastMCP 3.4
        seen-in: [fastmcp-2]
        evidence: The refusal is sent as a tool result.

  fastmcp-3:
    name: FastMCP 3
    extends: python-1
    signature:
      unknown-resource:
        error: {code: -32002, message: {$regex: "^Resource not found: .*'mcproof-no-such://resource'$"}}
    # The option is `list_page_size`.
    fixed-by-option: &fastmcp-options [pagination/cursor-on-unpaged-list]
    defects: [*fastmcp-unknown-prompt, *fastmcp-missing-argument]

  python-2:
    name: Python SDK 2
    signature:
      unknown-method: {error: {$exact: {code: -32601, message: Method not found, data: mcproof/no-such-method}}}
      numeric-cursor: *python-invalid-params
      numeric-reference: *python-invalid-params
    defects:
      - check: batch/requests-are-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [python-2, python-2-low-level, fastmcp-4]
        evidence: The SDK negotiates 2025-03-26, which requires batches, and drops a line that holds an array.
      - check: batch/requests-are-answered
        transports: [streamable-http]
        behaviour:
          $any:
            - {http: {status: 400}, error: {code: -32600, message: Body must be a single JSON-RPC message}}
            - *python-validation-error
        seen-in: [python-2, python-2.0, fastmcp-4]
        evidence: The transport validates each POST as a single message.
      - check: batch/requests-are-answered
        transports: [sse]
        behaviour: *python-sse-parse-error
        seen-in: [python-2]
        evidence: The transport validates each POST as a single message.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [python-2, python-2-low-level, fastmcp-4]
        evidence: The SDK logs the parse error, and sends no response.
      - check: pagination/cursor-on-unpaged-list
        transports: *every-transport
        behaviour: *first-page-is-served
        seen-in: [python-2, python-2-low-level, python-2.0]
        evidence: Nothing in the SDK reads the cursor.
      - check: jsonrpc/invalid-request-code
        transports: [streamable-http]
        revisions: legacy
        behaviour: *python-validation-error
        fixed-in: Python SDK 2.4
        seen-in: [python-2.0]
        evidence: Every validation error of the envelope is sent as -32602.
      - &python-2-dropped-response
        check: shutdown/answers-pending-call
        transports: [stdio]
        timing-dependent: true
        behaviour: *unanswered
        evidence: Seen intermittently in mcp-server-time 2026.10.19, whose handler does not wait for anything.
      - {<<: *python-2-dropped-response, check: shutdown/last-response-is-complete}

  python-2-high-level:
    name: Python SDK 2
    extends: python-2
    signature:
      unknown-resource: {error: {code: -32602, message: "Unknown resource: mcproof-no-such://resource"}}
    defects:
      - check: tools/unknown-name-is-a-protocol-error
        transports: *every-transport
        behaviour: &python-unknown-tool {result: {isError: true, content: [{text: {$regex: "^Unknown tool: "}}]}}
        seen-in: [python-2, python-2.0]
        evidence: "`MCPServer` returns the error as a tool result."
      - check: resources/unknown-uri-code
        transports: *every-transport
        behaviour: {error: {code: -32602, message: {$regex: "^Unknown resource: "}}}
        seen-in: [python-2, python-2.0]
        evidence: "`MCPServer` sends the -32602 of 2026-07-28 in the revisions that ask for -32002."
      - check: capabilities/logging-declared
        transports: *stdio-and-http
        behaviour: *log-message
        seen-in: [python-2-logging]
        evidence: "`Context.log` sends log messages, and `MCPServer` has no option that declares the capability."

  fastmcp-4:
    name: FastMCP 4
    extends: python-2
    signature:
      unknown-resource: {error: {code: -32602, message: "Resource not found: 'mcproof-no-such://resource'"}}
    fixed-by-option: *fastmcp-options
    defects:
      - check: tools/unknown-name-is-a-protocol-error
        transports: *stdio-and-http
        behaviour: *python-unknown-tool
        seen-in: [fastmcp-4]
        evidence: FastMCP returns the error as a tool result.
      - check: resources/unknown-uri-code
        transports: *stdio-and-http
        behaviour: {error: {code: -32602, message: {$regex: "^Resource not found: '"}}}
        seen-in: [fastmcp-4]
        evidence: FastMCP sends the -32602 of 2026-07-28 in the revisions that ask for -32002.

  rmcp:
    name: rmcp 3
    signature:
      unknown-method: &rmcp-method-not-found {error: {$exact: {code: -32601, message: mcproof/no-such-method}}}
      numeric-cursor: {succeeded: true}
      numeric-arguments:
        error: {code: -32602, message: invalid parameters for tools/call, data: {detail: {$regex: "^invalid type: "}}}
    defects:
      - check: batch/requests-are-answered
        transports: *stdio-and-http
        behaviour: {replies: [{error: {code: -32600, message: {$regex: "^Invalid request"}}}]}
        seen-in: [rmcp]
        evidence: The SDK negotiates 2025-03-26, which requires batches, and decodes each message as one object.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        seen-in: [rmcp]
        evidence: The stdio transport skips a line that is not JSON.
      - check: stateless/results-name-the-server
        transports: *stdio-and-http
        behaviour: {result: {$type: object}}
        seen-in: [rmcp]
        evidence: The SDK names the server only in the result of `server/discover`.

  # Minimal servers on 1.8.0 and 2.2.0 showed these defects. They are not in the matrix. On stdio both exit on a first
  # request that is not `initialize`, which breaks real hosts and so is not listed.
  rmcp-1-and-2:
    name: rmcp 1 or 2
    signature:
      unknown-method: *rmcp-method-not-found
      numeric-cursor: {succeeded: true}
      numeric-arguments: &rmcp-call-not-found {error: {$exact: {code: -32601, message: tools/call}}}
    defects:
      - check: batch/requests-are-answered
        transports: *stdio-and-http
        behaviour:
          $any:
            - replies: [{error: {message: {$any: [Parse error, Invalid request]}}}]
            - http: {body: {$regex: ^fail to deserialize request body}}
        evidence: The SDK negotiates 2025-03-26, which requires batches, and decodes each message as one object.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        evidence: In 2.2.0 the stdio transport skips a line that is not JSON.
      - check: jsonrpc/invalid-request-code
        transports: [stdio]
        behaviour: {error: {code: -32700, message: Parse error}}
        fixed-in: rmcp 2.2
        evidence: In 1.8.0 each decoding error is sent as a parse error.
      - check: jsonrpc/invalid-params-code
        transports: *stdio-and-http
        behaviour: *rmcp-call-not-found
        fixed-in: rmcp 3.18
        evidence: A request whose parameters cannot be decoded is handled as a custom method.
      - check: pagination/cursor-on-unpaged-list
        transports: *stdio-and-http
        behaviour: *first-page-is-served
        fixed-in: rmcp 3.18
        evidence: The generated `list_tools` does not read the cursor.
      - check: tasks/ignored-when-undeclared
        transports: *stdio-and-http
        behaviour: {error: {code: -32602, message: Tool does not support task-based invocation}}
        fixed-in: rmcp 3.18
        evidence: The SDK refuses the `task` parameter before the tool runs.
      - check: http/missing-session-gets-400
        transports: [streamable-http]
        behaviour: {http: {body: "Unexpected message, expect initialize request"}}
        fixed-in: rmcp 3.18
        evidence: A request with no session id is refused with another status.

  # The paths are in modelcontextprotocol/go-sdk. mcp-grafana 2.1.1 is built on its release 1.8.0.
  go-sdk:
    name: Go SDK
    signature:
      unknown-method:
        $any:
          - error: {code: -32601, message: 'method not found: "mcproof/no-such-method"'}
          - error: {message: &go-not-handled {$regex: '^JSON RPC not handled: "[^"]*mcproof/[^"]+" unsupported'}}
          - &go-http-not-handled {http: {status: 400, body: *go-not-handled}}
      numeric-cursor: {error: {message: {$regex: '^handling ''\S+'': .*unmarshaling .* into a \*mcp\.List\w+Params: '}}}
      numeric-reference: {error: {message: {$regex: 'unmarshaling .* into a \*mcp\.CompleteParams: '}}}
    defects:
      - check: jsonrpc/survives-invalid-json
        transports: [stdio]
        behaviour: *no-response
        exits: true
        evidence: Seen in mcp-grafana 2.1.1. In mcp/transport.go, each decoding error ends the connection.
      - check: encoding/accepts-spacing-and-order
        transports: [stdio]
        behaviour: {request: {id: trailing-space}}
        exits: true
        evidence: Seen in mcp-grafana 2.1.1. In mcp/transport.go, only CR or LF may follow a message.
      - check: batch/empty
        transports: [stdio]
        behaviour: *no-response
        exits: true
        evidence: Seen in mcp-grafana 2.1.1. In mcp/transport.go, an error of `readBatch` ends the connection.
      - check: batch/invalid-member
        transports: [stdio]
        behaviour: *no-response
        exits: true
        evidence: Seen in mcp-grafana 2.1.1. In mcp/transport.go, an error of `readBatch` ends the connection.
      - check: batch/notifications-are-not-answered
        transports: [stdio]
        behaviour: *no-response
        fixed-in: Go SDK 1.9
        evidence: Seen in mcp-grafana 2.1.1. In mcp/transport.go, a batch waits for a response to each notification.
      - &go-dropped-response
        check: shutdown/last-response-is-complete
        transports: [stdio]
        timing-dependent: true
        behaviour: *unanswered
        evidence: Seen in mcp-grafana 2.1.1. The connection closes at the end of stdin, without the pending responses.
      - {<<: *go-dropped-response, check: shutdown/answers-pending-call}
      - &go-http-unknown-method
        check: jsonrpc/unknown-method-code
        transports: [streamable-http]
        behaviour: *go-http-not-handled
        evidence: >-
          Seen in mcp-grafana 2.1.1. The HTTP transport refuses a whole POST as plain text if `checkRequest` in
          mcp/shared.go does not know one of its methods.
      - {<<: *go-http-unknown-method, check: batch/notifications-are-not-answered}
      - {<<: *go-http-unknown-method, check: batch/errors-stay-with-their-request}
      - check: http/encoded-name-is-decoded
        transports: [streamable-http]
        behaviour: {error: {code: -32020, message: {$regex: "^header mismatch: Mcp-Name header value '=\\?base64"}}}
        fixed-in: Go SDK 1.9
        evidence: Seen in mcp-grafana 2.1.1. mcp/streamable_headers.go compares the header without decoding it.
      - check: http/stream-disables-buffering
        transports: [streamable-http]
        behaviour: &no-buffering-header {http: {headers: {x-accel-buffering: {$absent: true}}}}
        fixed-in: Go SDK 1.9
        evidence: Seen in mcp-grafana 2.1.1. mcp/streamable.go does not set the header.
      - check: resources/unknown-uri-code
        transports: *stdio-and-http
        behaviour: {error: {code: -32602, message: Resource not found, data: {uri: {$type: string}}}}
        evidence: Seen in mcp-grafana 2.1.1. mcp/resource.go uses one code for every revision.
      - check: logging/invalid-level
        transports: *stdio-and-http
        behaviour: {result: {$exact: {}}}
        evidence: Seen in mcp-grafana 2.1.1. `setLevel` in mcp/server.go stores the level without validating it.
      - check: logging/invalid-request-level
        transports: *stdio-and-http
        behaviour: {succeeded: true}
        evidence: Seen in mcp-grafana 2.1.1. mcp/server.go does not validate the level in `_meta`.
      - check: lifecycle/invalid-initialize
        transports: [stdio]
        behaviour: {succeeded: true}
        evidence: Seen in mcp-grafana 2.1.1. `initialize` in mcp/server.go takes a missing member for an empty one.

  # The paths are in mark3labs/mcp-go at its release 1.10.0, on which a minimal server showed each defect on stdio
  # or Streamable HTTP. That server is not in the matrix.
  mcp-go:
    name: mcp-go
    signature:
      unknown-method: {error: {code: -32601, message: Method mcproof/no-such-method not found}}
      numeric-cursor: {error: {message: {$regex: '^unparse?able \S+ request: '}}}
      numeric-arguments:
        error:
          message:
            $any:
              - "tool 'mcproof-no-such-tool' not found: tool not found"
              - tools not supported
              - $regex: "^unparse?able tools/call request: "
    defects:
      - check: batch/requests-are-answered
        transports: *every-transport
        behaviour:
          replies: [{error: {code: -32700, message: {$any: [Failed to parse message, request body is not valid json]}}}]
        evidence: server/request_handler.go and server/streamable_http.go decode each message as one object.
      - check: jsonrpc/invalid-request-code
        transports: *every-transport
        behaviour: {error: {code: -32700, message: {$any: [Failed to parse message, request body is not valid json]}}}
        evidence: server/request_handler.go and server/streamable_http.go send each decoding error as a parse error.
      - check: jsonrpc/invalid-params-code
        transports: *stdio-and-http
        behaviour: {error: {code: -32002, message: "handler not found for resource URI '': resource not found"}}
        evidence: server/server.go takes a missing `uri` for an empty one.
      - check: lifecycle/invalid-initialize
        transports: [stdio]
        behaviour: {succeeded: true}
        evidence: server/server.go takes a missing member of `initialize` for an empty one.
      - check: logging/invalid-request-level
        transports: *stdio-and-http
        behaviour: {succeeded: true}
        evidence: The level in `_meta` is not validated.
      - check: subscriptions/several-at-once
        transports: [stdio]
        behaviour: {result: {resultType: complete}, first-notification: {$absent: true}}
        evidence: A subscription to nothing that the server offers ends before its acknowledgement is written.
      - check: http/stream-disables-buffering
        transports: [streamable-http]
        behaviour: *no-buffering-header
        evidence: server/streamable_http.go does not set the header.

  # The paths are under src/ in modelcontextprotocol/csharp-sdk at commit 197755ca.
  csharp:
    name: C# SDK
    signature:
      unknown-method: {error: {$exact: {code: -32601, message: "Method 'mcproof/no-such-method' is not available."}}}
      numeric-cursor: &csharp-internal-error {error: {$exact: {code: -32603, message: An error occurred.}}}
      numeric-arguments:
        $any: [*csharp-internal-error, {error: {code: -32601, message: "Method 'tools/call' is not available."}}]
    defects:
      - check: batch/requests-are-answered
        transports: [stdio]
        behaviour: *no-response
        evidence: >-
          Seen in @azure/mcp 2.0.5. ModelContextProtocol.Core/Server/StreamServerTransport.cs decodes each line as one
          message.
      - check: batch/requests-are-answered
        transports: [streamable-http]
        behaviour: {error: {code: -32600, message: {$contains: The POST body did not contain a valid JSON-RPC message}}}
        evidence: ModelContextProtocol.AspNetCore/StreamableHttpHandler.cs decodes each POST as one message.
      - check: jsonrpc/invalid-json-is-answered
        transports: [stdio]
        behaviour: *no-response
        evidence: >-
          Seen in @azure/mcp 2.0.5. ModelContextProtocol.Core/Server/StreamServerTransport.cs only logs a line that
          has no readable id.
      - &csharp-invalid-params
        check: jsonrpc/invalid-params-code
        transports: *stdio-and-http
        behaviour: *csharp-internal-error
        evidence: >-
          Seen in @azure/mcp 2.0.5. ModelContextProtocol.Core/McpSessionHandler.cs sends a deserialisation exception
          as an internal error.
      - {<<: *csharp-invalid-params, check: logging/invalid-level-code}
      - check: pagination/cursor-on-unpaged-list
        transports: *stdio-and-http
        behaviour: *first-page-is-served
        evidence: Seen in @azure/mcp 2.0.5. The list handlers in ModelContextProtocol.Core/Server/McpServerImpl.cs accept any cursor.
