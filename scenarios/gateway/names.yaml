# Checks for a gateway with three copies of the fixture, named `one`, `acme/two`, and a very long name.

- id: gateway/names-suit-model-apis
  title: Each name has at most 64 letters, digits, hyphens and underscores
  fix: Join with `__`, and shorten what is too long.
  steps:
    - {request: tools/list, expect: {result: {tools: {$min-length: 42, $each: {name: {$regex: "^[A-Za-z0-9_-]{1,64}$"}}}}}}

- id: gateway/same-named-tools-stay-apart
  title: A call is routed only to the server in its name prefix
  fix: Prefix each name with its server's.
  applies: {transports: [stdio]}
  connection: own
  steps:
    - {call: acme_two__save-note, arguments: {text: second}, expect: {succeeded: true}}
    # A URI that several servers list is read from the first server.
    - {request: resources/read, params: {uri: "fixture://note"}, expect: {result: {contents: [{text: Nothing yet.}]}}}
    - {call: one__save-note, arguments: {text: first}, expect: {succeeded: true}}
    - {request: resources/read, params: {uri: "fixture://note"}, expect: {result: {contents: [{text: first}]}}}

- id: gateway/shortened-names-can-be-called
  title: A shortened name is still routed to its tool
  fix: Keep a mapping from each listed name to the original name.
  steps:
    - {request: tools/list, capture: {shortened: /result/tools/28/name}}
    - {call: "${shortened}", arguments: {text: far}, expect: {result: {content: [{text: far}]}}}
