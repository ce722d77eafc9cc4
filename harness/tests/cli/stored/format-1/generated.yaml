# Drafted by `mcproof init`. Run it with: mcproof test FILE TARGET
# To turn a test on, check its arguments and remove its `skip`.
format: 1
tests:
  - id: list/tools
    steps:
      - request: tools/list
        expect: {result: {tools: {$min-length: 1}}}
  - id: list/prompts
    steps:
      - request: prompts/list
        expect: {result: {prompts: {$min-length: 1}}}
  - id: list/resources
    steps:
      - request: resources/list
        expect: {result: {resources: {$min-length: 1}}}
  - id: list/resourceTemplates
    steps:
      - request: resources/templates/list
        expect: {result: {resourceTemplates: {$min-length: 1}}}
  - id: call/echo
    steps:
      - call: echo
        arguments: {text: example}
        expect: {result: {content: {$type: array}}}
  - id: needs-arguments/echo
    steps:
      - call: echo
        arguments: {}
        expect: {succeeded: false}
  - id: call/add
    applies: {revisions: "2025-06-18.."}
    steps:
      - call: add
        arguments: {a: 1, b: 1}
        expect:
          result:
            structuredContent:
              $schema:
                type: object
                properties: {sum: {type: number}}
                required: [sum]
                additionalProperties: false
  - id: needs-arguments/add
    steps:
      - call: add
        arguments: {}
        expect: {succeeded: false}
  - id: call/forecast
    steps:
      - call: forecast
        arguments: {region: example}
        expect: {result: {content: {$type: array}}}
  - id: needs-arguments/forecast
    steps:
      - call: forecast
        arguments: {}
        expect: {succeeded: false}
  - id: call/media
    steps:
      - call: media
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/count
    steps:
      - call: count
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/wait
    steps:
      - call: wait
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/fail
    skip: "it failed as drafted: The tool failed, as it always does"
    steps:
      - call: fail
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/touch
    steps:
      - call: touch
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/ask-name
    skip: "it failed as drafted: The client does not support elicitation/create"
    steps:
      - call: ask-name
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/ask-visit
    skip: "it failed as drafted: The client does not support elicitation/create"
    steps:
      - call: ask-visit
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/ask-model
    skip: "it failed as drafted: The client does not support sampling/createMessage"
    steps:
      - call: ask-model
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/ask-roots
    skip: "it failed as drafted: The client does not support roots/list"
    steps:
      - call: ask-roots
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/report
    steps:
      - call: report
        arguments: {}
        expect: {result: {content: {$type: array}}}
  - id: call/save-note
    skip: "the tool is not marked read-only, so it may write"
    steps:
      - call: save-note
        arguments: {text: example}
        expect: {result: {content: {$type: array}}}
  - id: read/fixture-note
    steps:
      - read: "fixture://note"
        expect: {result: {contents: {$min-length: 1}}}
  - id: read/fixture-docs-caf-C3-A9
    steps:
      - read: "fixture://docs/caf%C3%A9"
        expect: {result: {contents: {$min-length: 1}}}
  - id: read/fixture-logo.png
    steps:
      - read: "fixture://logo.png"
        expect: {result: {contents: {$min-length: 1}}}
  - id: prompt/greeting
    steps:
      - prompt: greeting
        arguments: {}
        expect: {result: {messages: {$min-length: 1}}}
  - id: prompt/review
    steps:
      - prompt: review
        arguments: {code: example, language: example}
        expect: {result: {messages: {$min-length: 1}}}
  - id: prompt/attachments
    steps:
      - prompt: attachments
        arguments: {}
        expect: {result: {messages: {$min-length: 1}}}
