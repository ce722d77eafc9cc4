# The checks of `direct.yaml`, made through `find` and `run`. The fixture is configured with the name `server`.

- id: gateway/finds-whole-descriptors
  title: find returns a tool's complete descriptor, from any page of its server's list
  fix: Keep descriptors unchanged in search results.
  applies: {revisions: 2025-06-18..}
  steps:
    - call: find
      arguments: {limit: 100}
      expect:
        result:
          structuredContent:
            tools:
              $all:
                - $contains: {name: "server:add", outputSchema: {required: [sum]}}
                - $contains: {name: "server:echo", _meta: {com.example/group: basics}}
                - $contains: {name: "server:save-note", annotations: {destructiveHint: true}}

- id: gateway/run-gives-the-result-itself
  title: run returns the tool's result or error unchanged
  fix: Forward the result unchanged.
  steps:
    - call: run
      arguments: {tool: "server:add", parameters: {a: 1.5, b: 2}}
      expect: {result: {structuredContent: {$exact: {sum: 3.5}}}}
    - call: run
      arguments: {tool: "server:fail"}
      expect: {result: {isError: true, content: [{text: "The tool failed, as it always does"}]}}

- id: gateway/run-relays-progress
  title: Progress arrives through run
  fix: Forward the request's _meta to the server.
  steps:
    - call: run
      arguments: {tool: "server:count", parameters: {steps: 1}}
      params: {_meta: {progressToken: own}}
      expect: {notifications: {$contains: {params: {progressToken: own, progress: 1}}}}

- id: gateway/run-relays-elicitation-to-a-session
  title: An elicitation reaches a session through run
  fix: Forward input requests for calls made through run, as for direct calls.
  applies: {revisions: 2025-06-18..2025-11-25}
  connection: capable
  steps:
    - {call: run, arguments: {tool: "server:ask-name"}, expect: &accepted {result: {content: [{text: {$contains: accept}}]}}}

- id: gateway/run-relays-elicitation-to-a-request
  title: An elicitation reaches a stateless client through run
  fix: Forward input requests for calls made through run, as for direct calls.
  applies: {revisions: modern}
  connection: capable
  steps:
    - {call: run, arguments: {tool: "server:ask-name"}, expect: {result: {resultType: input_required}}}
    - {do: retry, expect: *accepted}

- id: gateway/run-suggests-the-nearest-name
  title: The error for a mistyped name suggests the closest tool name
  fix: Search the tool names of every server.
  steps:
    - {call: run, arguments: {tool: "server:ecko"}, expect: {result: {isError: true, content: [{text: {$contains: "`server:echo`"}}]}}}
