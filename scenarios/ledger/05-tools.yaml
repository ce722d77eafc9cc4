# Tools: their definitions, their results and their errors.

- id: tool-definitions-have-their-shape
  level: must
  section: schema
  rule: tools/list returns an array of tools. Each has a name and an `inputSchema` of type `object`, and its other fields have the right types.
  why: One malformed tool makes most clients drop the whole list.
  checks:
    - tools/list-shape
    - tools/name-is-a-string
    - tools/input-schema-is-present
    - tools/input-schema-is-of-an-object
    - tools/input-schema-outline
    - tools/output-schema-outline
    - tools/annotations-shape
    - tools/task-support-value

- id: descriptions-are-strings
  level: must
  section: schema
  rule: The title and description of a tool, prompt, argument or resource are strings, or left out.
  why: Strict clients reject null.
  checks: [lists/titles-and-descriptions]

- id: schemas-are-valid
  level: {2024-11-05: should, 2025-11-25: must}
  section: json-schema
  rule: A tool's schemas are valid in their dialect, which from 2025-11-25 is 2020-12 unless `$schema` says otherwise.
  why: Hosts compile them, and model APIs refuse a request that contains an invalid one.
  checks: [tools/input-schema-is-valid, tools/output-schema-is-valid, tools/references-resolve]

- id: schemas-suit-real-hosts
  level: advice
  section: tools
  rule: A tool's definition uses only what model APIs and hosts accept.
  why: Each of these is legal, and makes some host drop the tool or refuse the whole request.
  checks:
    - tools/references-are-local
    - tools/required-names-are-described
    - tools/has-a-description
    - tools/hints-agree

- id: tool-names-are-plain
  level: {2024-11-05: advice, 2025-11-25: should}
  section: tool-names
  rule: A tool's name has 1 to 128 characters, all of them ASCII letters, digits, `_`, `-` or `.`.
  why: Model APIs refuse other names, and with them the whole request.
  checks: [tools/name-characters, tools/name-length]

- id: names-are-unique
  level: should
  section: tool-names
  rule: A tool's name, a prompt's name and a resource's URI each identify one thing on the server.
  why: Only one of two items with the same name can be reached.
  checks: [tools/names-are-unique, prompts/names-are-unique, resources/uris-are-unique]

- id: tool-order-is-stable
  level: should
  section: tools
  revisions: modern
  rule: The same set of tools is listed in the same order each time.
  why: A changed order invalidates the model's prompt cache.
  checks: [tools/order-is-stable]

- id: header-annotations-are-valid
  level: must
  section: tool-headers
  revisions: modern
  rule: An `x-mcp-header` is a valid header name, unique in its schema, on a string, integer or boolean that is reachable through `properties` only.
  why: HTTP clients must leave out a tool that breaks this.
  checks:
    - tools/header-name-is-a-token
    - tools/header-names-are-unique
    - tools/header-type-is-primitive
    - tools/header-is-reachable

- id: secrets-stay-out-of-headers
  level: should
  section: tool-headers
  revisions: modern
  rule: A password, key or token is not marked with `x-mcp-header`.
  why: Every proxy on the way can read and log headers.
  checks: [tools/header-is-not-a-secret]

- id: calls-are-answered
  level: must
  section: tools
  rule: A call of a listed tool is answered, whatever its arguments.
  why: A crash or a hang also fails the user's other calls.
  checks:
    - tools/call-is-answered
    - tools/boundary-call-is-answered
    - tools/invalid-call-is-answered

- id: listed-tools-are-available
  level: {2024-11-05: should, 2026-07-28: must}
  section: tools
  rule: tools/list returns the tools that are available to the client, so a call of one is not refused as unknown. Before 2026-07-28 the specification only implies this.
  why: The model chooses from the list, and every call of that tool fails.
  checks: [tools/listed-tool-can-be-called]

- id: tool-results-have-their-shape
  level: must
  section: schema
  rule: A tool's result has a `content` array. `isError` is a boolean, and before 2026-07-28 `structuredContent` is an object.
  why: Clients reject the result, and the model sees nothing.
  checks: [tools/result-has-content, tools/is-error-is-a-boolean, tools/structured-content-is-an-object]

- id: output-schema-is-kept
  level: must
  section: tool-output
  revisions: 2025-06-18..
  rule: A tool with an `outputSchema` returns `structuredContent` that conforms to it.
  why: The official clients validate it, and turn a mismatch into an error.
  checks: [tools/structured-content-is-present, tools/structured-content-conforms]

- id: structured-content-is-also-text
  level: should
  section: tools
  revisions: 2025-06-18..
  rule: A result with `structuredContent` also has that data in a text block.
  why: Many hosts show the model only the content blocks.
  checks: [tools/structured-content-has-text]

- id: own-output-is-valid
  level: advice
  section: tool-output
  revisions: 2025-06-18..
  rule: A tool's result passes the server's own validation against its `outputSchema`.
  why: The official SDKs turn a mismatch into a tool error. That is legal on the wire, and the tool never works.
  checks: [tools/output-passes-own-validation]

- id: structured-text-is-serialised
  level: advice
  section: tools
  revisions: 2025-06-18..
  rule: The text block of a structured result contains the serialized JSON. The specification says SHOULD, and its own example uses prose.
  why: A client without structured results can parse nothing else.
  checks: [tools/structured-text-is-json]

- id: tool-inputs-are-validated
  level: must
  section: tool-security
  rule: A server validates all tool inputs.
  why: A model's invalid call otherwise runs as if it were intended, and appears to succeed.
  checks: [tools/missing-argument, tools/wrong-argument-type, tools/argument-outside-enum]

- id: stated-ranges-are-enforced
  level: advice
  section: tool-security
  rule: A number outside the range in the schema is refused. Clamping it is legal.
  why: The model is not told that it got something other than it asked for.
  checks: [tools/argument-out-of-range]

- id: tool-failures-are-results
  level: should
  section: tool-errors
  rule: A failure of the tool itself is a result with `isError`, and not a protocol error.
  why: Hosts show the model a result, so that it can correct itself, and hide a protocol error.
  checks: [tools/failure-is-a-result]

- id: bad-values-are-results
  level: advice
  section: tool-errors
  revisions: 2025-11-25..
  rule: A well-formed call with a bad value is answered with `isError`. The schema also allows -32602 for it.
  why: The model can fix its arguments only if it sees the validation error.
  checks: [tools/bad-value-is-a-result]

- id: bad-calls-are-protocol-errors
  level: should
  section: tool-errors
  rule: "An unknown tool, or a request that is not a valid tools/call, returns a protocol error: -32602."
  why: A host must be able to distinguish a stale tool list from a tool that failed.
  checks:
    - tools/unknown-name
    - tools/unknown-name-is-a-protocol-error
    - tools/unknown-name-code
    - tools/call-without-name
    - tools/arguments-not-an-object

- id: arguments-are-optional
  level: must
  section: schema
  rule: "`arguments` may be left out of a call."
  why: Hosts leave it out for a tool that needs none.
  checks: [tools/arguments-may-be-omitted]

- id: tool-names-are-case-sensitive
  level: should
  section: tool-names
  revisions: 2025-11-25..
  rule: Tool names are case-sensitive.
  why: Two tools may differ only in letter case.
  checks: [tools/name-is-case-sensitive]

- id: some-call-succeeds
  level: advice
  section: tool-errors
  rule: At least one read-only tool returns a result without `isError`.
  why: If none does, the checks of tool results have seen only errors.
  checks: [tools/some-call-succeeds]
