# The mock server's scenarios, and its default results for requests that no check's steps respond to.

results:
  ping: {}
  tools/call: {content: [{type: text, text: done}]}
  resources/list: {resources: [{uri: "test://notes/today", name: today}]}
  resources/templates/list: {resourceTemplates: []}
  resources/read: {contents: [{uri: "test://notes/today", text: Buy milk}]}
  prompts/list: {prompts: [{name: test_prompt}]}
  prompts/get: {messages: [{role: user, content: {type: text, text: Hello}}]}

# All scenarios except `mcproof` use the names and tools that clients of the official runner expect.
scenarios:
  mcproof:
    tests-handshake: true
    capabilities: [resources, prompts]
    tools:
      # A call of `report` about this tool shows that the client follows the driver's routine.
      - name: plain
      - name: report
        inputSchema:
          type: object
          properties: {tool: {type: string}, text: {type: string}, error: {type: string}}

  tools_call:
    tests-handshake: true
    tools:
      - name: add_numbers
        inputSchema: {type: object, properties: {a: {type: number}, b: {type: number}}, required: [a, b]}
    calls: [{name: add_numbers, arguments: {a: 2, b: 3}}]

  request-metadata: {}
  sse-retry: {}
  elicitation-sep1034-client-defaults: {}

  sep-2322-client-request-state:
    tools: [{name: test_mrtr_echo_state}, {name: test_mrtr_unrelated}, {name: test_mrtr_no_state}, {name: test_mrtr_no_result_type}]

  http-standard-headers:
    traffic-assertion-scope: {revisions: modern, transports: [streamable-http]}
    capabilities: [resources, prompts]
    tools: [{name: test_headers}, {name: my-hyphenated-tool}]

  http-custom-headers:
    tools:
      - name: test_custom_headers
        inputSchema:
          type: object
          properties:
            region: {type: string, x-mcp-header: Region}
            priority: {type: integer, x-mcp-header: Priority}
            verbose: {type: boolean, x-mcp-header: Verbose}
            greeting: {type: string, x-mcp-header: Greeting}
            padded: {type: string, x-mcp-header: Padded}
            lines: {type: string, x-mcp-header: Lines}
            literal: {type: string, x-mcp-header: Literal}
            route: {type: object, properties: {zone: {type: string, x-mcp-header: Zone}}}
      - name: test_custom_headers_null
        inputSchema:
          type: object
          properties:
            region: {type: string, x-mcp-header: Region}
            verbose: {type: boolean, x-mcp-header: Verbose}
    calls:
      - name: test_custom_headers
        arguments:
          region: eu-north
          priority: -7
          verbose: false
          greeting: Grüße
          padded: " left"
          lines: "one\ntwo"
          literal: =?base64?abc?=
          route: {zone: b}
      - {name: test_custom_headers_null, arguments: {verbose: null}}

  http-invalid-tool-headers:
    tools:
      - {name: valid_tool, inputSchema: {type: object, properties: {region: {type: string, x-mcp-header: Region}}}}
      - {name: invalid_empty_header, inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: ""}}}}
      - {name: invalid_space_in_name, inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: A B}}}}
      - {name: invalid_object_header, inputSchema: {type: object, properties: {a: {type: object, x-mcp-header: A}}}}
      - name: invalid_duplicate_diff_case
        inputSchema:
          type: object
          properties: {a: {type: string, x-mcp-header: Twin}, b: {type: string, x-mcp-header: twin}}

  json-schema-ref-no-deref:
    tools: [{name: lookup, inputSchema: {type: object, properties: {who: {$ref: "${schema-url}"}}}}]
