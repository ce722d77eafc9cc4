# Streamable HTTP and HTTP+SSE: headers, response types, sessions and interrupted streams.

- id: client-http/messages-go-by-post
  title: Messages are sent only by POST
  fix: Send each message in a separate POST.
  caught-by: [puts-a-message]
  watch: {each: http, where: {body: {$type: [object, array]}}, expect: {method: POST}}

- id: client-http/post-accepts-both
  title: A POST accepts both JSON and an event stream
  fix: "Send `Accept: application/json, text/event-stream` with every POST, notifications included."
  caught-by: [accepts-only-json]
  watch:
    each: http
    where: {method: POST}
    expect: {headers: {accept: {$all: [{$regex: (?i)application/json}, {$regex: (?i)text/event-stream}]}}}

- id: client-http/post-is-json
  title: A POST has the content type `application/json`
  fix: "Send `Content-Type: application/json`."
  caught-by: [posts-plain-text]
  watch: {each: http, where: {method: POST}, expect: {headers: {content-type: {$regex: '(?i)^application/json\s*(;|$)'}}}}

- id: client-http/get-accepts-events
  title: A GET accepts an event stream
  fix: "Send `Accept: text/event-stream`."
  caught-by: [gets-without-accept]
  otherwise: the client sent no GET
  watch: {each: http, where: {method: GET, path: /mcp}, expect: {headers: {accept: {$regex: (?i)text/event-stream}}}}

- id: client-http/reads-an-event-stream
  title: The client reads a response sent as an event stream
  fix: Choose the body parser by the response's `Content-Type`.
  caught-by: [reads-only-json]
  connection: own
  serve:
    scenario: tools_call
    on: tools/list
    steps:
      - {reply: {}, written: event}
      - {await: tools/call, expect: {came: true}}

- id: client-http/reads-json-with-a-charset
  title: The client reads a JSON response whose content type has a `charset`
  fix: Compare the media type without its parameters.
  caught-by: [compares-the-whole-type]
  serve:
    steps:
      - {reply: {}, written: charset}
      - &arrives {await: report, expect: {text: done}}

- id: client-events/crlf
  title: The lines of an event may end in CRLF
  fix: Use a parser that follows the standard for server-sent events.
  caught-by: [chokes-on-crlf]
  serve:
    steps: [{reply: {}, written: crlf}, *arrives]

- id: client-events/several-data-lines
  title: The data of an event may span several lines
  fix: Join the `data` lines with line feeds before parsing.
  caught-by: [reads-one-data-line]
  serve:
    steps: [{reply: {}, written: folded}, *arrives]

- id: client-events/comments
  title: A comment in an event stream is ignored
  fix: Skip each line that starts with a colon.
  caught-by: [chokes-on-comments]
  serve:
    steps: [{reply: {}, written: commented}, *arrives]

- id: client-events/empty-data
  title: An event with an id and empty data is not treated as a message
  fix: Record its id, and do not parse its data.
  caught-by: [parses-empty-data]
  serve:
    steps: [{reply: {}, written: primed}, *arrives]

- id: client-http/does-without-a-stream
  title: The client continues when the server rejects the GET with 405
  fix: Treat 405 as meaning that the server has no standalone event stream.
  caught-by: [needs-a-stream]
  connection: own
  serve:
    scenario: tools_call
    on: initialize
    lacks: stream
    steps: &continues [{reply: {}}, {await: tools/call, expect: {came: true}}]

- id: client-session/is-optional
  title: The client continues when the server issues no session id
  fix: Send `Mcp-Session-Id` only if the server gave one.
  caught-by: [needs-a-session]
  connection: own
  serve: {scenario: tools_call, on: initialize, lacks: sessions, steps: *continues}

- id: client-session/id-is-sent
  title: Each request after the handshake carries the session id
  fix: Add `Mcp-Session-Id` to every POST, GET and DELETE.
  caught-by: [omits-the-session-on-get]
  watch:
    each: http
    where: &in-session {is-opening: false, path: /mcp, session: {$type: string}}
    expect: {headers: {mcp-session-id: "${session}"}}

- id: client-session/is-renewed
  title: After HTTP 404 the client starts a new session
  fix: Send `initialize` again.
  caught-by: [never-reconnects@streamable-http]
  connection: own
  serve:
    steps:
      - do: restart
      - {await: initialize, expect: {came: true}}

- id: client-session/invents-no-id
  title: The client sends only session ids that the server issued
  fix: Take the id only from the response to `initialize`.
  caught-by: [invents-a-session]
  watch: {each: http, where: {session: null}, expect: {headers: {mcp-session-id: {$absent: true}}}}

- id: client-session/is-deleted
  title: The client deletes its session when it closes
  fix: Send DELETE with the session id when closing.
  caught-by: [never-deletes]
  otherwise: the client did not exit by itself
  watch: {each: run, where: {exit-code: 0, sessions: {$min: 1}}, expect: {http-methods: {$contains: DELETE}}}

- id: client-http/version-header
  title: Each request after the handshake has `MCP-Protocol-Version`
  fix: Add the header to every POST, GET and DELETE.
  caught-by: [omits-the-version-header@legacy]
  watch: {each: http, where: *in-session, expect: {headers: {mcp-protocol-version: {$absent: false}}}}

- id: client-http/version-header-is-negotiated
  title: "`MCP-Protocol-Version` is the negotiated revision"
  fix: Take it from the result of `initialize`.
  caught-by: [wrong-version-header@legacy]
  watch: {each: http, where: *in-session, expect: {headers: {mcp-protocol-version: {$any: ["${revision}", {$absent: true}]}}}}

- id: client-resumption/reconnects
  title: A stream that ends before its response is resumed
  fix: Send a GET with `Last-Event-ID`.
  caught-by: [never-resumes]
  serve:
    scenario: sse-retry
    tool: {name: test_reconnection}
    steps:
      - do: break-stream
      - {await: resumption, expect: {came: true}}

- id: client-resumption/last-event-id
  title: "`Last-Event-ID` is the id of the last event received"
  fix: Send the id unchanged.
  caught-by: [resumes-from-the-start]
  watch: {of: [client-resumption/reconnects], expect: {headers: {last-event-id: stream-1/event-7}}}

- id: client-resumption/respects-retry
  title: The client waits for the `retry` delay before it reconnects
  fix: Use the stream's `retry` value instead of your own delay.
  caught-by: [resumes-at-once]
  # The event sets `retry` to 500 ms. Timers may fire slightly early.
  watch: {of: [client-resumption/reconnects], expect: {after-ms: {$min: 480}}}

- id: client-resumption/delivers-the-response
  title: A response on the resumed stream completes its call
  fix: Keep the request pending while the stream reconnects.
  caught-by: [loses-the-resumed-response]
  needs: [client-resumption/reconnects]
  connection: own
  serve:
    steps:
      - do: break-stream
      - await: resumption
      - reply: {result: {content: [{type: text, text: resumed}]}}
      - {await: report, expect: {text: resumed}}

- id: client-headers/protocol-version
  title: "`MCP-Protocol-Version` matches the version of each request"
  fix: Set the header from the request's `_meta`.
  caught-by: [omits-the-version-header@modern, wrong-version-header@modern]
  watch: {each: message, where: {kind: request}, expect: {headers: {mcp-protocol-version: "${revision}"}}}

- id: client-headers/method
  title: "`Mcp-Method` matches the method of each request"
  fix: Set the header on every request.
  caught-by: [omits-the-method-header]
  watch: {each: message, where: {kind: request}, expect: {headers: {mcp-method: "${method}"}}}

- id: client-headers/name
  title: "`Mcp-Name` matches the tool name, prompt name or resource URI"
  fix: Set the header from `params.name` or `params.uri`.
  caught-by: [omits-the-name-of-a-read]
  watch: {each: message, where: {subject: {$regex: "^[!-~]+$"}}, expect: {decoded: {mcp-name: "${subject}"}}}

- id: client-headers/name-is-encoded
  title: A non-ASCII name is sent in Base64
  fix: Write it as `=?base64?...?=`.
  caught-by: [sends-a-raw-name]
  connection: own
  serve:
    tool: {name: größe}
    steps: [{await: cue, expect: {headers: {mcp-name: "=?base64?Z3LDtsOfZQ==?="}}}]

- id: client-headers/parameters-are-mirrored
  title: Each argument with `x-mcp-header` is repeated in its header
  fix: Read the annotations from the listed schema, nested properties included.
  caught-by: [omits-a-nested-parameter]
  otherwise: &other-arguments the client did not use the arguments that it was given
  serve:
    scenario: http-custom-headers
    tool: {name: test_custom_headers}
    steps:
      - await: cue
        given: {params: {arguments: {region: eu-north}}}
        expect:
          decoded: {mcp-param-region: eu-north, mcp-param-priority: "-7", mcp-param-verbose: "false", mcp-param-zone: b}

- id: client-headers/parameters-are-encoded
  title: A value that is not valid in a header is sent in Base64
  fix: Encode text that is not plain ASCII, has leading or trailing whitespace, or looks already encoded.
  caught-by: [trims-a-parameter]
  watch:
    of: [client-headers/parameters-are-mirrored]
    expect:
      decoded:
        mcp-param-greeting: Grüße
        mcp-param-padded: " left"
        mcp-param-lines: "one\ntwo"
        mcp-param-literal: =?base64?abc?=

- id: client-headers/empty-parameters-are-omitted
  title: An argument that is `null` or missing has no header
  fix: Omit the header.
  caught-by: [mirrors-null]
  otherwise: *other-arguments
  serve:
    scenario: http-custom-headers
    tool: {name: test_custom_headers_null}
    steps:
      - await: cue
        given: {$not: {params: {arguments: {$any: [{region: {$type: string}}, {verbose: {$type: boolean}}]}}}}
        expect: {headers: {mcp-param-region: {$absent: true}, mcp-param-verbose: {$absent: true}}}

- id: client-headers/invalid-tools-are-left-out
  title: A tool with an invalid `x-mcp-header` is not called
  fix: Drop the tool from the list, and log the reason.
  caught-by: [keeps-invalid-tools]
  watch: {each: message, of: [http-invalid-tool-headers], where: {method: tools/call}, forbid: {subject: {$regex: ^invalid_}}}

- id: client-headers/valid-tools-stay
  title: Valid tools can be called when the list also has an invalid one
  fix: Drop only the invalid tool, not the whole list.
  caught-by: [rejects-the-whole-list]
  serve:
    scenario: http-invalid-tool-headers
    on: tools/list
    steps: [{reply: {}}, {await: tools/call, expect: {came: true}}]

- id: client-headers/mismatch-is-mended
  title: After -32020 the tools are listed again, and the call is retried
  fix: Refresh the tool's schema, and send the call once more with its headers.
  caught-by: [gives-up-at-a-mismatch]
  connection: own
  serve:
    tool: {name: moved, inputSchema: {type: object, properties: {region: {type: string}}}}
    arguments: {region: eu-north}
    steps:
      - {await: cue, given: {params: {arguments: {region: eu-north}}}}
      - reply: {error: {code: -32020, message: "Header mismatch: Mcp-Param-Region is missing"}}
      - {await: tools/list, expect: {came: true}}
      - reply:
          result:
            tools:
              - {name: moved, inputSchema: {type: object, properties: {region: {type: string, x-mcp-header: Region}}}}
              - {name: report, inputSchema: {type: object}}
      - {await: retry, expect: {decoded: {mcp-param-region: eu-north}}}

- id: client-http/stateless-sends-only-posts
  title: A stateless client sends no GET or DELETE
  fix: Use `subscriptions/listen` for changes. There is no session to delete.
  caught-by: [gets-in-modern]
  watch: {each: http, where: {path: /mcp}, expect: {method: POST}}

- id: client-sse/posts-to-the-endpoint
  title: Messages go to the URL in the `endpoint` event
  fix: Resolve it against the stream's URL, and keep its query.
  caught-by: [ignores-the-endpoint]
  watch:
    each: http
    where: {method: POST, session: {$type: string}}
    expect: {path: /messages, query: {$contains: "${session}"}}
