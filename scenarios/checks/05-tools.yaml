# Tools: their definitions, their results and their errors.

- id: tools/list-shape
  title: The result of tools/list has a tools array of objects
  fix: Send `tools` as an array, even when it is empty.
  caught-by: [tools-are-a-map]
  shape: [ListToolsResult.*]

- id: tools/name-is-a-string
  title: Each tool has a name
  fix: Give each tool a `name` string.
  caught-by: [tool-lacks-name]
  shape: [Tool.name]

- id: tools/input-schema-is-present
  title: Each tool has an inputSchema object
  fix: "Use {\"type\": \"object\"} for a tool with no parameters."
  caught-by: [tool-lacks-input-schema]
  shape: [Tool.inputSchema]

- id: tools/input-schema-is-of-an-object
  title: Each inputSchema has the type "object"
  fix: "Put \"type\": \"object\" at the root; check that the schema converter matches the validation library."
  caught-by: [schema-is-only-a-dialect, schemas-are-empty]
  shape: [InputSchema.type]

- id: tools/input-schema-outline
  title: properties is a map of schemas, and required a list of names
  fix: Write empty properties as {}, and not as [].
  caught-by: [properties-are-an-array]
  applies: {revisions: legacy}
  shape: [InputSchema.*]

- id: tools/output-schema-outline
  title: Each outputSchema is a schema object, of type "object" before 2026-07-28
  fix: Wrap other values in an object, or leave outputSchema out.
  caught-by: [output-schema-is-null]
  applies: {revisions: 2025-06-18..}
  shape: [Tool.outputSchema, OutputSchema.*]
  otherwise: no tool has an outputSchema

- id: tools/annotations-shape
  title: Each tool annotation has the right type
  fix: Write the hints as booleans.
  caught-by: [hint-is-text]
  applies: {revisions: 2025-03-26..}
  shape: [Tool.annotations, ToolAnnotations.*]
  otherwise: no tool has annotations

- id: tools/task-support-value
  title: taskSupport is forbidden, optional or required
  fix: Use `forbidden`, `optional` or `required`.
  caught-by: [task-support-is-boolean]
  applies: {revisions: 2025-11-25}
  shape: [Tool.execution, ToolExecution.*]
  otherwise: no tool states its task support

- id: lists/titles-and-descriptions
  title: Each title and description is a string
  fix: Leave out the fields that have no value; do not write them as null.
  caught-by: [description-is-null]
  shape: [Described.*, Titled.*]

- id: tools/input-schema-is-valid
  title: Each inputSchema is valid JSON Schema
  fix: Validate it against its meta-schema, or name its dialect in `$schema`.
  caught-by: [schema-has-unknown-type]
  rule: input-schema-valid

- id: tools/output-schema-is-valid
  title: Each outputSchema is valid JSON Schema
  fix: Validate it against its meta-schema, or name its dialect in `$schema`.
  caught-by: [output-schema-has-unknown-type]
  applies: {revisions: 2025-06-18..}
  rule: output-schema-valid
  otherwise: no tool has an outputSchema

- id: tools/references-resolve
  title: Each local $ref resolves to a definition
  fix: Keep `$defs` in the schema that refers to them.
  caught-by: [definition-is-missing]
  rule: references-resolve

- id: tools/references-are-local
  title: No $ref points outside its schema
  fix: Inline the definition under `$defs`; clients must not fetch it.
  caught-by: [refers-to-the-web]
  rule: references-are-local

- id: tools/required-names-are-described
  title: Each required name is among the properties
  fix: Describe the property, or take it out of `required`.
  caught-by: [requires-an-unknown-name]
  rule: required-is-described

- id: tools/has-a-description
  title: Each tool has a description
  fix: Describe what the tool does. The model selects tools by their descriptions.
  caught-by: [tool-lacks-description]
  needs: [lists/titles-and-descriptions]
  watch: {each: tool, expect: {description: {$min-length: 1}}}

- id: tools/hints-agree
  title: No tool is both read-only and marked destructive
  fix: Remove `destructiveHint` from a read-only tool, or hosts will ask the user to confirm each call.
  caught-by: [read-only-and-destructive]
  applies: {revisions: 2025-03-26..}
  watch: {each: tool, at: annotations, forbid: {readOnlyHint: true, destructiveHint: true}}
  otherwise: no tool has annotations

- id: tools/name-characters
  title: Each tool name has only the allowed characters
  fix: Replace spaces, slashes and other symbols with `_`.
  caught-by: [name-has-a-space]
  watch: {each: tool, at: name, where: {$type: string}, expect: {$regex: "^[A-Za-z0-9_.-]*$"}}

- id: tools/name-length
  title: Each tool name has 1 to 128 characters
  fix: Shorten the name, and put the rest in the title.
  caught-by: [name-is-empty]
  watch: {each: tool, at: name, where: {$type: string}, expect: {$min-length: 1, $max-length: 128}}

- id: tools/names-are-unique
  title: No two tools share a name
  fix: Refuse to register a name twice.
  caught-by: [two-tools-share-a-name]
  rule: tool-names-unique

- id: prompts/names-are-unique
  title: No two prompts share a name
  fix: Refuse to register a name twice.
  caught-by: [two-prompts-share-a-name]
  rule: prompt-names-unique

- id: resources/uris-are-unique
  title: No two resources share a URI
  fix: Refuse to register a URI twice.
  caught-by: [two-resources-share-a-uri]
  rule: resource-uris-unique

- id: tools/order-is-stable
  title: Tools are listed in the same order each time
  fix: Sort them, or keep them in an ordered collection.
  caught-by: [shuffles-tools]
  rule: tool-order-stable

- id: tools/header-name-is-a-token
  title: Each x-mcp-header is a valid header name
  fix: Use letters, digits and hyphens.
  caught-by: [header-name-has-a-space]
  rule: header-is-token
  otherwise: &no-headers no tool has an x-mcp-header parameter

- id: tools/header-names-are-unique
  title: The x-mcp-header names of a tool are unique
  fix: Give each parameter a different header name. Names are case-insensitive.
  caught-by: [header-names-collide]
  rule: header-is-unique
  otherwise: *no-headers

- id: tools/header-type-is-primitive
  title: Each x-mcp-header is on a string, integer or boolean
  fix: Remove `x-mcp-header` from numbers, arrays and objects.
  caught-by: [header-on-a-number]
  rule: header-is-primitive
  otherwise: *no-headers

- id: tools/header-is-reachable
  title: Each x-mcp-header is reachable through `properties` only
  fix: Move it out of items, alternatives and definitions.
  caught-by: [header-inside-items]
  rule: header-is-reachable
  otherwise: *no-headers

- id: tools/header-is-not-a-secret
  title: No credential is mirrored into a header
  fix: Remove `x-mcp-header` from that parameter.
  caught-by: [password-in-a-header]
  rule: header-is-not-secret
  otherwise: *no-headers

- id: tools/call-is-answered
  title: A valid call gets a response
  fix: Catch errors in the handler, and give each wait in it a timeout. Do not let a subprocess inherit the server's stdin. A tool that is only slow should send progress.
  caught-by: [tool-crashes]
  watch: {of: [call, call-capable, call-again, call-quiet], must-answer: true, expect: {answered: true}}
  otherwise: &no-calls "no tool could be called; --call-tool or a --hints file names one"

- id: tools/some-call-succeeds
  title: At least one tool call succeeds
  fix: Give the server working credentials, or give its tools real arguments in a hints file.
  caught-by: [every-call-is-an-error]
  rule: some-call-succeeds
  otherwise: *no-calls

- id: tools/boundary-call-is-answered
  title: A call with optional and boundary arguments gets a response
  fix: Handle each value that the schema allows.
  caught-by: [crashes-on-zero]
  watch: {of: [call-full, call-boundary], must-answer: true, expect: {answered: true}}
  otherwise: no read-only tool has parameters

- id: tools/invalid-call-is-answered
  title: A call with invalid arguments gets a response
  fix: Validate the arguments before using them.
  caught-by: [crashes-on-missing-argument, drops-invalid-calls]
  watch: {of: [call-missing, call-wrong-type, call-bad-choice, call-out-of-range], must-answer: true, expect: {answered: true}}
  otherwise: no read-only tool has parameters

- id: tools/listed-tool-can-be-called
  title: A listed tool is known to tools/call
  fix: Dispatch every tool that is listed.
  caught-by: [listed-tool-is-unknown]
  watch:
    of: [call]
    forbid: {error: {$any: [{code: -32601}, {message: {$regex: "^(Unknown tool|Tool( [^ ]+)? not found)"}}]}}
  otherwise: *no-calls

- id: tools/result-has-content
  title: Each tool result has a content array of objects
  fix: Put the blocks in `content`, at the top of the result.
  caught-by: [content-is-nested]
  shape: [CallToolResult.content]
  otherwise: *no-calls

- id: tools/is-error-is-a-boolean
  title: Each isError is a boolean
  fix: Write true or false, or leave it out.
  caught-by: [is-error-is-text]
  shape: [CallToolResult.isError]

- id: tools/structured-content-is-an-object
  title: Each structuredContent is an object
  fix: Wrap the value in an object, or leave the field out.
  caught-by: [structured-content-is-a-list]
  applies: {revisions: 2025-06-18..2025-11-25}
  shape: [CallToolResult.structuredContent]

- id: tools/structured-content-is-present
  title: A tool with an outputSchema returns structuredContent
  fix: Return the data in `structuredContent`, or remove the schema.
  caught-by: [structured-content-is-missing]
  rule: structured-present
  otherwise: &no-output no tool with an outputSchema returned a result

- id: tools/structured-content-conforms
  title: structuredContent conforms to the outputSchema
  fix: Make the schema and the result agree.
  caught-by: [structured-content-has-extras]
  rule: structured-conforms
  otherwise: *no-output

- id: tools/output-passes-own-validation
  title: No call fails because the server rejects the tool's own output
  fix: Make the tool's result fit its `outputSchema`. The error names the member.
  caught-by: [rejects-its-own-output]
  watch:
    of: [call, call-full, call-capable]
    forbid: {result: {isError: true, content: {$contains: {text: {$regex: 'Output validation error|validation errors? for \w+Output\b'}}}}}

- id: tools/structured-content-has-text
  title: A structured result has a text block that agrees with it
  fix: Add a text block with the serialized JSON.
  caught-by: [structured-text-is-a-repr, structured-content-only]
  rule: structured-also-as-text
  otherwise: no result had structuredContent

- id: tools/structured-text-is-json
  title: The text block of a structured result is its data as JSON
  fix: Add a text block with the serialized JSON.
  caught-by: [structured-text-is-prose]
  rule: structured-text-is-json
  otherwise: no result had structuredContent

- id: tools/missing-argument
  title: A call without a required argument does not succeed
  fix: Validate the arguments against the inputSchema.
  caught-by: [ignores-missing-argument, ignores-missing-member]
  watch: {of: [call-missing], expect: {succeeded: false}}
  otherwise: no read-only tool has a required parameter

- id: tools/wrong-argument-type
  title: A call with an argument of the wrong type does not succeed
  fix: Validate the arguments against the inputSchema.
  caught-by: [ignores-argument-types, ignores-item-types]
  watch: {of: [call-wrong-type], expect: {succeeded: false}}
  otherwise: no read-only tool has parameters

- id: tools/argument-outside-enum
  title: A call with a value outside its enum does not succeed
  fix: Validate the arguments against the inputSchema.
  caught-by: [ignores-enums, ignores-enums-of-items]
  watch: {of: [call-bad-choice], expect: {succeeded: false}}
  otherwise: no read-only tool has an enum parameter

- id: tools/argument-out-of-range
  title: A call with a number below its minimum does not succeed
  fix: Report the range in an error result.
  caught-by: [clamps-numbers]
  watch: {of: [call-out-of-range], expect: {succeeded: false}}
  otherwise: no read-only tool has a parameter with a minimum

- id: tools/failure-is-a-result
  title: A valid call returns no internal error
  fix: "Catch the exception, and return its message with `isError: true`."
  caught-by: [failure-is-a-protocol-error]
  watch:
    of: [call-capable]
    forbid:
      error:
        code: {$not: {$any: [-32601, -32602, -32020, -32021, -32042]}}
        message: {$not: {$regex: "[Cc]apabilit|[Ss]upport|[Rr]ate.?limit|[Tt]oo many"}}
  otherwise: *no-calls

- id: tools/bad-value-is-a-result
  title: An invalid value returns an isError result, not a protocol error
  fix: "Return the validation message with `isError: true`."
  caught-by: [bad-value-is-a-protocol-error]
  watch: {of: [call-bad-choice, call-out-of-range], expect: {error: {$absent: true}}}
  otherwise: no read-only tool has an enum or a minimum

- id: tools/unknown-name
  title: An unknown tool does not succeed
  fix: Answer with the error -32602.
  caught-by: [unknown-tool-succeeds]
  applies: {capability: tools}
  steps:
    - {call: "${missing}", expect: {succeeded: false}}

- id: tools/unknown-name-is-a-protocol-error
  title: An unknown tool returns a JSON-RPC error, not a result
  fix: Return the error -32602, and use `isError` only for tools that ran.
  caught-by: [unknown-tool-is-a-result]
  watch: {of: [tools/unknown-name], expect: {error: {}}}

- id: tools/unknown-name-code
  title: The error for an unknown tool has the code -32602
  fix: Use -32602; the method itself does exist.
  caught-by: [unknown-tool-is-internal-error]
  watch: {of: [tools/unknown-name], at: error.code, expect: -32602}
  otherwise: the server sent no JSON-RPC error for it

- id: tools/call-without-name
  title: A call that names no tool does not succeed
  fix: Validate the request, and answer with -32602.
  caught-by: [exits-on-nameless-call]
  applies: {capability: tools}
  connection: disruptive
  steps:
    - {request: tools/call, params: {arguments: {}}, expect: {succeeded: false}}

- id: tools/arguments-not-an-object
  title: A call whose arguments are not an object does not succeed
  fix: Validate the request, and answer with -32602.
  caught-by: [exits-on-text-arguments]
  connection: disruptive
  steps:
    - {request: tools/call, params: {name: "${tool.name}", arguments: text}, expect: {succeeded: false}}

- id: tools/arguments-may-be-omitted
  title: A tool that needs no arguments works without `arguments`
  fix: Treat missing arguments as {}.
  caught-by: [requires-arguments]
  steps:
    - {request: tools/call, params: {name: "${argumentless-tool.name}"}, expect: {succeeded: true}}

- id: tools/name-is-case-sensitive
  title: Tool names are case-sensitive
  fix: Compare names exactly.
  caught-by: [ignores-letter-case]
  steps:
    - {call: "${recased-tool.name}", arguments: "${recased-tool.arguments}", expect: {succeeded: false}}
