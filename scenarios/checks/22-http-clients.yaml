# The forms of HTTP that real clients send. The first step of a check is usually its control: the same request in the plain form.

- id: http/chunked-body-is-read
  title: A request with a chunked body is served
  fix: Read the body until its end, and do not rely on Content-Length.
  caught-by: [reads-chunked-body-as-empty]
  steps:
    - &control {request: "${probe}", given: &served {succeeded: true}}
    - {request: "${probe}", via: chunked-body, given: {http: {status: {$not: 411}}}, expect: *served}
  otherwise: the server requires Content-Length, or refuses the liveness probe

- id: http/length-is-not-required
  title: A request with no Content-Length does not get 411
  fix: Accept a chunked body.
  caught-by: [requires-content-length]
  steps:
    - {request: "${probe}", headers: {transfer-encoding: chunked}, expect: {http: {status: {$not: 411}}}}

- id: http/chunks-are-joined-before-decoding
  title: A character that is split between two chunks of the body is kept
  fix: Concatenate the chunks as bytes, and then decode them as UTF-8.
  caught-by: [decodes-each-chunk]
  needs: [http/chunked-body-is-read, http/length-is-not-required]
  steps:
    - {request: "${probe}", id: whole-世界, given: &echoed {succeeded: true, echoes-id: true}}
    - {request: "${probe}", id: chunked-世界, via: chunked-body, expect: *echoed}
  otherwise: the server does not echo an id with such a character

- id: http/header-names-ignore-case
  title: A request with capitalized header names is served
  fix: Compare header names without regard to case.
  caught-by: [needs-lower-case-headers]
  steps:
    - *control
    - {request: "${probe}", via: title-case-headers, expect: *served}
  otherwise: &no-probe the server refuses the liveness probe

- id: http/accepts-accept-forms
  title: An Accept header with weights or further types is accepted
  fix: Split the header at commas, and compare each type without its parameters.
  caught-by: [rejects-accept-weights]
  applies: {transports: [streamable-http]}
  needs: [http/accepts-any-accept-order]
  steps:
    - *control
    - {request: "${probe}", headers: {accept: "application/json;q=0.9, text/event-stream;q=0.8"}, expect: *served}
    - {request: "${probe}", headers: {accept: "application/json, text/event-stream, */*"}, expect: *served}
  otherwise: *no-probe

- id: http/incomplete-accept-is-not-5xx
  title: A request that does not list both accepted types is served, or refused with a 4xx
  fix: Serve the request, or answer with 406.
  caught-by: [wildcard-accept-gets-500]
  applies: {transports: [streamable-http]}
  connection: disruptive
  steps:
    - {request: "${probe}", headers: {accept: "*/*"}, expect: &no-server-error {http: {status: {$max: 499}}}}
    - {request: "${probe}", headers: {accept: application/json}, expect: *no-server-error}

- id: http/accepts-charset-forms
  title: A charset in upper case, with no space before it, is accepted
  fix: Compare the media type without its parameters, and the charset without regard to case.
  caught-by: [rejects-upper-case-charset]
  needs: [http/accepts-charset]
  steps:
    - *control
    - {request: "${probe}", headers: {content-type: "application/json;charset=UTF-8"}, expect: *served}
  otherwise: *no-probe

- id: http/upgrade-offer-is-ignored
  title: A request that offers an upgrade to HTTP/2 is served
  fix: "Ignore `Upgrade: h2c`, and read the body. With uvicorn, pass `--http h11`."
  caught-by: [drops-body-on-upgrade]
  steps:
    - *control
    - {request: "${probe}", via: upgrade-offer, given: {http: {status: {$not: 101}}}, expect: *served}
  otherwise: the server accepts the upgrade, or refuses the liveness probe

- id: http/connection-is-reusable
  title: A TCP connection still works after a notification and after a refused request
  fix: "Read the whole body before you answer, also with an error, and send a correct Content-Length. Or send `Connection: close`."
  caught-by: [keeps-unread-body]
  applies: {transports: [streamable-http]}
  connection: own
  steps:
    - {<<: *control, via: reused-connection}
    - &reused {request: "${probe}", via: reused-connection, expect: *served}
    - {notify: notifications/mcproof/no-such-notification, via: reused-connection}
    - *reused
    - {request: "${probe}", via: reused-connection, headers: {mcp-protocol-version: "1999-01-01"}}
    - *reused
    - {request: "${probe}", via: reused-connection, headers: {origin: "https://rebound.example.com"}}
    - *reused
  otherwise: *no-probe

- id: http/large-body-is-accepted
  title: A body of 256 KiB is read
  fix: Raise the body limit, which is 100 KB in `express.json()`, and read the body until its end.
  caught-by: [limits-body-to-100-kb]
  watch:
    of: [jsonrpc/answers-large-request]
    where: {http: {}}
    expect: {$all: [{http: {status: {$all: [{$not: 413}, {$max: 499}]}}}, {$not: {error: {code: -32700}}}]}

- id: http/endpoint-does-not-redirect
  title: The endpoint answers without a redirect
  fix: Serve the path both with and without its final slash, or publish the URL in `Location`.
  caught-by: [redirects-to-slash]
  steps:
    - {request: "${probe}", via: no-redirect, expect: {http: {headers: {location: {$absent: true}}}}}

- id: http/compressed-response-decodes
  title: The response to a client that accepts gzip can be decoded
  fix: Set Content-Encoding only on a body that is compressed, and compress it once.
  caught-by: [labels-plain-body-as-gzip]
  connection: own
  steps:
    - {request: "${list}", given: *served}
    - {request: "${list}", via: gzip, expect: *served}
  otherwise: the server refuses the list request

- id: http/compression-keeps-streaming
  title: A compressed event stream delivers progress before the response
  fix: Exclude text/event-stream from compression, or flush the compressor after each event.
  caught-by: [buffers-compressed-stream]
  applies: {transports: [streamable-http]}
  needs: [http/compressed-response-decodes]
  steps:
    - &gzip-call
      call: "${long-progress-tool.name}"
      arguments: "${long-progress-tool.arguments}"
      progress: true
      via: gzip
      given: {succeeded: true, http: {type: text/event-stream, headers: {content-encoding: gzip}}}
    - call: "${long-progress-tool.name}"
      arguments: "${long-progress-tool.arguments}"
      progress: true
      given: {notification-lead-ms: {$min: 150}}
    - {<<: *gzip-call, expect: {notification-lead-ms: {$min: 5}}}
  otherwise: the server compresses no event stream, or no progress comes early enough to compare

- id: sse/compression-keeps-streaming
  title: A client that accepts gzip gets the endpoint event
  fix: Exclude text/event-stream from compression, or flush the compressor after each event.
  caught-by: [sse-buffers-compressed-stream]
  applies: {transports: [sse]}
  needs: [sessions/old-session-survives-new-one]
  connection: several-last
  steps:
    - {http: GET, via: gzip, given: {http: {status: 200}}, expect: {http: {events: {$contains: {name: endpoint}}}}}
  otherwise: the server refuses a second stream

# A server need not allow any origin. These checks apply if it allows one on localhost.

- id: http/cors-preflight-succeeds
  title: The preflight of an allowed origin succeeds
  fix: Answer OPTIONS with 204 and the CORS headers, before authentication and before the session lookup.
  caught-by: [cors-preflight-gets-405]
  steps:
    - &find-origin {do: find-allowed-origin}
    - http: OPTIONS
      headers: &preflight
        origin: "${origin}"
        access-control-request-method: POST
        authorization: $absent
        mcp-session-id: $absent
        mcp-protocol-version: $absent
      expect: {http: {status: {$max: 299}, headers: {access-control-allow-origin: {$type: string}}}}

- id: http/cors-allows-mcp-headers
  title: The preflight allows the headers that MCP clients send
  fix: List Content-Type and MCP-Protocol-Version in Access-Control-Allow-Headers.
  caught-by: [cors-omits-version-header]
  needs: &cors [http/cors-preflight-succeeds]
  steps:
    - *find-origin
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-headers: content-type}
      expect: {http: {headers: {access-control-allow-headers: {$regex: '(?i)content-type|\*'}}}}
      fix: Add Content-Type to Access-Control-Allow-Headers.
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-headers: "content-type,mcp-protocol-version"}
      expect: {http: {headers: {access-control-allow-headers: {$regex: '(?i)mcp-protocol-version|\*'}}}}
      fix: Add MCP-Protocol-Version to Access-Control-Allow-Headers. Clients send it with every request after `initialize`.

- id: http/cors-allows-authorization
  title: The preflight allows the Authorization header
  fix: Add Authorization to Access-Control-Allow-Headers.
  caught-by: [cors-omits-authorization]
  applies: {variables: [authorized]}
  needs: *cors
  steps:
    - *find-origin
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-headers: authorization}
      expect: {http: {headers: {access-control-allow-headers: {$regex: '(?i)authorization|\*'}}}}

- id: http/cors-allows-routing-headers
  title: The preflight allows Mcp-Method and Mcp-Name
  fix: Add Mcp-Method and Mcp-Name to Access-Control-Allow-Headers.
  caught-by: [cors-omits-routing-headers]
  applies: {revisions: modern}
  needs: *cors
  steps:
    - *find-origin
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-headers: "mcp-method,mcp-name"}
      expect: {http: {headers: {access-control-allow-headers: {$all: [{$regex: '(?i)mcp-method|\*'}, {$regex: '(?i)mcp-name|\*'}]}}}}

- id: http/cors-allows-session-requests
  title: The preflight allows Mcp-Session-Id, and the DELETE that ends a session
  fix: Add Mcp-Session-Id to Access-Control-Allow-Headers.
  caught-by: [cors-omits-session-header, cors-omits-delete]
  applies: {revisions: legacy, transports: [streamable-http], variables: [session]}
  needs: *cors
  steps:
    - *find-origin
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-headers: mcp-session-id}
      expect: {http: {headers: {access-control-allow-headers: {$regex: '(?i)mcp-session-id|\*'}}}}
    - http: OPTIONS
      headers: {<<: *preflight, access-control-request-method: DELETE}
      expect: {http: {headers: {access-control-allow-methods: {$regex: 'DELETE|\*'}}}}
      fix: Add DELETE to Access-Control-Allow-Methods.

- id: http/cors-response-is-readable
  title: The response to an allowed origin has Access-Control-Allow-Origin
  fix: Set the CORS headers on every response, including event streams, and not only on the preflight.
  caught-by: [cors-only-on-preflight]
  needs: *cors
  steps:
    - *find-origin
    - request: "${probe}"
      headers: {origin: "${origin}"}
      given: *served
      expect: {http: {headers: {access-control-allow-origin: {$any: ["*", "${origin}"]}}}}
  otherwise: the server refuses a request from that origin

- id: http/cors-exposes-session-id
  title: A page of an allowed origin can read the session id
  fix: Add Mcp-Session-Id to Access-Control-Expose-Headers.
  caught-by: [cors-hides-session-id]
  applies: {revisions: legacy, transports: [streamable-http]}
  needs: [http/cors-response-is-readable]
  connection: fresh
  steps:
    - *find-origin
    - request: initialize
      params: "${initialize}"
      headers: {origin: "${origin}"}
      given: {http: {headers: {mcp-session-id: {$type: string}}}}
      expect: {http: {headers: {access-control-expose-headers: {$regex: '(?i)mcp-session-id|\*'}}}}
  otherwise: the server gives that origin no session
