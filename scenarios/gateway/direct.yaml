# Checks for data that gateways commonly lose. The gateway is in front of the fixture, with `--expose direct`.

- id: gateway/keeps-structured-content
  title: A result keeps its structuredContent, and its tool the output schema
  fix: Forward results and descriptors unchanged, without parsing them into fixed structures.
  applies: {revisions: 2025-06-18..}
  steps:
    - request: tools/list
      expect: {result: {tools: {$contains: {name: add, outputSchema: {required: [sum]}}}}}
    - {call: add, arguments: {a: 1.5, b: 2}, expect: {result: {structuredContent: {$exact: {sum: 3.5}}}}}

- id: gateway/keeps-descriptor-fields
  title: A descriptor keeps its _meta, title, icons and annotations
  fix: Forward descriptors unchanged.
  steps:
    - request: tools/list
      expect:
        result:
          tools:
            $contains:
              name: echo
              title: Echo
              icons: [{sizes: [48x48]}]
              annotations: {readOnlyHint: true}
              _meta: {com.example/group: basics}

- id: gateway/keeps-every-content-type
  title: Each content block arrives, with its annotations
  fix: Relay blocks of every type.
  applies: {revisions: 2025-06-18..}
  steps:
    - call: media
      expect:
        result:
          content: [{type: text, annotations: {priority: 1}}, {type: image}, {type: resource}, {type: audio}, {type: resource_link}]

- id: gateway/fits-content-to-the-oldest-revision
  title: Audio and links are converted to content types that the oldest revision supports
  fix: Turn audio into an embedded resource, and a link into text.
  applies: {revisions: 2024-11-05}
  steps:
    - call: media
      expect:
        result:
          content:
            - {type: text}
            - {type: image}
            - {type: resource}
            - {type: resource, resource: {mimeType: audio/wav, blob: UklGRgQAAABXQVZF}}
            - {type: text, text: {$contains: "fixture://note"}}

- id: gateway/reads-every-page
  title: Each list includes the items of the server's last page, and has no next cursor
  fix: Follow the server's cursors to the end.
  steps:
    - &tools {request: tools/list, expect: {result: {tools: {$all: [{$contains: {name: echo}}, {$contains: {name: save-note}}]}, nextCursor: {$absent: true}}}}
    - {request: prompts/list, expect: {result: {prompts: [{}, {}, {name: attachments}], nextCursor: {$absent: true}}}}
    - {request: resources/list, expect: {result: {resources: [{}, {}, {name: logo}], nextCursor: {$absent: true}}}}
    - {request: resources/templates/list, expect: {result: {resourceTemplates: [{}, {}, {name: logs}]}}}
    # Repeat the request, because the list may now be cached.
    - *tools

- id: gateway/heeds-the-cursor
  title: A cursor is never answered with the first page again
  fix: Make the cursor part of the request, and of the cache key.
  steps:
    - {request: tools/list}
    - {request: tools/list, params: {cursor: from-1000}, expect: {error: {code: -32602}}}

- id: gateway/relays-progress
  title: Progress arrives before the result, under the client's own token
  fix: Forward the notifications that a server sends before its response.
  steps:
    - call: count
      arguments: {steps: 2}
      params: {_meta: {progressToken: own}}
      expect:
        notifications:
          $all:
            - $contains: {method: notifications/progress, params: {progressToken: own, progress: 1}}
            - $contains: {method: notifications/progress, params: {progressToken: own, progress: 2}}

- id: gateway/relays-logs-to-a-session
  title: Logs at or above a session's level arrive
  fix: Forward the log level to the server, and its log messages to the client.
  applies: {revisions: legacy}
  connection: own
  steps:
    - {request: logging/setLevel, params: {level: notice}}
    - {call: count, arguments: {steps: 2}, expect: &logged {notifications: [{params: {level: notice, data: Step 2}}]}}

- id: gateway/relays-logs-to-a-request
  title: Logs at or above a request's level arrive
  fix: Forward the log level to the server, and its log messages to the client.
  applies: {revisions: modern}
  steps:
    - {call: count, arguments: {steps: 2}, params: {_meta: {io.modelcontextprotocol/logLevel: notice}}, expect: *logged}

- id: gateway/cancellation-does-not-queue
  title: A cancelled call blocks no other call, and gets no response
  fix: Forward a cancellation immediately, with the request id that the server received.
  connection: own
  steps:
    - {call: wait, arguments: {ms: 600000}, wait: later}
    - {do: cancel, expect: {answered: false}}
    - {call: echo, arguments: {text: next}, expect: {result: {content: [{text: next}]}}}

- id: gateway/keeps-ids-apart
  title: Calls whose ids differ only in type get their own results
  fix: Assign a new id to each forwarded request.
  connection: own
  steps:
    - {call: wait, id: 9001, arguments: {ms: 30}, wait: later, expect: {result: {content: [{text: Done}]}}}
    - {call: echo, id: "9001", arguments: {text: other}, expect: {result: {content: [{text: other}]}}}

- id: gateway/relays-elicitation-to-a-session
  title: An elicitation reaches the session whose call caused it
  fix: Forward a legacy server's requests, and retry a stateless server's call with the client's input.
  applies: {revisions: 2025-06-18..2025-11-25}
  connection: capable
  steps:
    - {call: ask-name, expect: &accepted {result: {content: [{text: {$contains: accept}}]}}}

- id: gateway/relays-elicitation-to-a-request
  title: An elicitation reaches a stateless client as an interim result
  fix: Suspend the call, and resume it on the retry.
  applies: {revisions: modern}
  connection: capable
  steps:
    - {call: ask-name, expect: {result: {resultType: input_required}}}
    - {do: retry, expect: *accepted}
