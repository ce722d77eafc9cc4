# Requests that the client sends: pagination, tool results, progress and cancellation.

- id: client-pagination/follows-the-cursor
  title: The client requests the page that `nextCursor` refers to
  fix: List until a result has no `nextCursor`.
  caught-by: [reads-one-page]
  serve:
    on: tools/list
    steps:
      - reply: {result: {nextCursor: &cursor " {\"page\": 02}+/%3D é="}}
      - {await: tools/list, params: &with-cursor {cursor: {$type: [string, number, object]}}, expect: {came: true}}

- id: client-pagination/cursor-is-unchanged
  title: A cursor is sent back unchanged
  fix: Do not trim, parse or encode it.
  caught-by: [trims-the-cursor]
  watch: {of: [client-pagination/follows-the-cursor], expect: {params: {cursor: *cursor}}}

- id: client-pagination/invents-no-cursor
  title: The client sends only cursors that the server issued
  fix: Omit `cursor` for the first page.
  caught-by: [starts-at-cursor-zero]
  watch: {each: message, where: {method: {$regex: /list$}}, forbid: {is-cursor-issued: false, params: {cursor: {$type: string}}}}

- id: client-pagination/passes-an-empty-page
  title: An empty page with a cursor does not end the list
  fix: Stop only when there is no `nextCursor`.
  caught-by: [stops-at-an-empty-page]
  needs: [client-pagination/follows-the-cursor]
  otherwise: the client does not page through resources
  serve:
    on: resources/list
    steps:
      - reply: {result: {nextCursor: second}}
      - {await: resources/list, params: {cursor: second}, given: {came: true}}
      - reply: {result: {nextCursor: third}}
      - {await: resources/list, params: {cursor: third}, expect: {came: true}}

- id: client-pagination/empty-cursor
  title: An empty string is followed like any other cursor
  fix: Test whether `nextCursor` is present, not whether it is truthy.
  caught-by: [stops-at-an-empty-cursor]
  needs: [client-pagination/follows-the-cursor]
  serve:
    on: prompts/list
    steps:
      - reply: {result: {nextCursor: ""}}
      - {await: prompts/list, params: *with-cursor, expect: {params: {cursor: ""}}}

- id: client-tools/takes-each-kind-of-content
  title: A result may contain images and embedded resources
  fix: Decode every kind of content block of the revision.
  caught-by: [knows-only-text]
  serve:
    steps:
      - reply:
          result:
            content:
              - {type: text, text: mixed, annotations: {audience: [user], priority: 0.5}}
              - {type: image, data: R0lGODlhAQABAAAAADs=, mimeType: image/gif}
              - {type: resource, resource: {uri: "test://notes/today", text: Buy milk}}
              - {type: resource, resource: {uri: "test://notes/scan", blob: AAEC}}
      - {await: report, expect: {text: mixed}}

- id: client-tools/failure-is-passed-on
  title: A result with `isError` reaches the caller as a failure
  fix: Keep `isError`, so that the model can correct itself.
  caught-by: [hides-tool-errors]
  serve:
    steps:
      - reply: {result: {isError: true, content: [{type: text, text: The date is in the past}]}}
      - {await: report, expect: {error: {$type: string}}}

- id: client-tools/validates-structured-output
  title: Structured content that violates the tool's output schema is rejected
  fix: Validate `structuredContent` against the `outputSchema`, and keep the schemas of every page of the list.
  caught-by: [trusts-structured-output]
  serve:
    tool: {outputSchema: {type: object, properties: {count: {type: integer}}, required: [count]}}
    steps:
      - reply: {result: {structuredContent: {count: many}, content: [{type: text, text: '{"count":"many"}'}]}}
      - {await: report, expect: {error: {$type: string}}}

- id: client-tools/fetches-no-reference
  title: A `$ref` to a URL is not fetched
  fix: Turn off the validator's retrieval of remote schemas.
  caught-by: [fetches-references]
  applies: {transports: [streamable-http]}
  watch: {each: http, of: [json-schema-ref-no-deref], forbid: {path: {$contains: schema.json}}}

- id: client-results/missing-type-is-complete
  title: A result with no `resultType` counts as complete
  fix: Default the member to `complete`.
  caught-by: [needs-result-type]
  serve:
    steps:
      - reply: {result: {resultType: $absent}}
      - {await: report, expect: {text: done}}

- id: client-results/unknown-type-is-invalid
  title: A result with an unknown `resultType` is not treated as complete
  fix: Fail the call on any type that the client has not declared.
  caught-by: [ignores-result-type]
  serve:
    steps:
      - reply: {result: {resultType: com.example/deferred}}
      - {await: report, expect: {error: {$type: string}}}

- id: client-progress/token-type
  title: A progress token is a string or an integer
  fix: Use the request's id.
  caught-by: [fractional-progress-token]
  otherwise: the client did not request progress
  shape: [RequestMeta.progressToken]

- id: client-progress/token-is-unique
  title: No two requests in flight share a progress token
  fix: Use the request's id.
  caught-by: [twin-progress-token]
  otherwise: the client did not request progress
  watch:
    each: message
    where: {is-token-reused: {$absent: false}}
    forbid: {is-token-reused: true, params: {_meta: {progressToken: {$absent: false}}}}

- id: client-progress/takes-fractions
  title: Progress may be fractional, and may have no total
  fix: Decode `progress` and `total` as floating point.
  caught-by: [needs-whole-progress]
  otherwise: the client did not request progress
  serve:
    steps:
      - {notify: notifications/progress, params: {progressToken: &token "${cue.params._meta.progressToken}", progress: 0.25}}
      - {notify: notifications/progress, params: {progressToken: *token, progress: 1.5, total: 2.5}}
      - reply: {}
      - {await: report, expect: {text: done}}

- id: client-cancellation/is-signalled
  title: The client notifies the server when it cancels a call
  fix: Send `notifications/cancelled` with the request's id. On stateless HTTP, close the response's stream.
  caught-by: [cancels-silently, keeps-the-stream-open@streamable-http]
  serve:
    tool: {name: slow}
    steps:
      - &first-progress {notify: notifications/progress, params: {progressToken: *token, progress: 1}, optional: true}
      - await: report
      - {await: cancellation, timeout: 2s, expect: {came: true}}

- id: client-cancellation/names-a-request
  title: A cancellation refers to a request that the client sent
  fix: Send the request's id unchanged, including its type.
  caught-by: [cancels-a-stranger]
  otherwise: the client sent no cancellation
  watch:
    each: message
    where: {method: notifications/cancelled}
    forbid: {cancels: {$absent: true}, params: {}}

- id: client-cancellation/spares-initialize
  title: "`initialize` is never cancelled"
  fix: Close the connection if the handshake takes too long.
  caught-by: [cancels-initialize]
  watch: {each: message, forbid: {cancels: {method: initialize}}}

- id: client-cancellation/ignores-a-late-response
  title: A response to a cancelled call is ignored
  fix: Drop a response that matches no pending request.
  caught-by: [dies-at-a-late-response]
  applies: {transports: [stdio, sse]}
  needs: [client-cancellation/is-signalled]
  connection: own
  serve:
    tool: {name: slow}
    steps:
      - *first-progress
      - await: report
      - reply: {result: {content: [{type: text, text: late}]}}
      - reply: {}
      - {await: prompts/get, expect: {came: true}}

- id: client-cancellation/ignores-an-unknown-id
  title: A cancellation of an unknown request is ignored
  fix: Ignore it.
  caught-by: [dies-at-a-cancellation]
  serve:
    steps:
      - {notify: notifications/cancelled, params: {requestId: never-sent}}
      - reply: {}
      - {await: report, expect: {text: done}}
