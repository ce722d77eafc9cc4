# What real hosts and model APIs lose. Each check reports one cause of scenarios/hosts/causes/losses.yaml, and takes its
# conditions and limits from the profiles. Its `fix` is the one rewrite that suits every host.

- id: host/slow-start
  title: The server starts before hosts give up
  fix: Answer the handshake within a second. Connect to backends, download and index on first use, or in the background.
  caught-by: [starts-in-12-seconds@2025-11-25]
  hosts: {about: startup}

- id: host/exits-on-discover
  title: No host loses the server by sending server/discover first
  fix: Answer an unknown method with -32601 before the handshake too. If the SDK exits, upgrade it.
  caught-by: [legacy-server-exits-on-discover@any]
  hosts: {about: discovery, overlaps: [lifecycle/survives-discovery]}

- id: host/unsupported-protocol
  title: Each host shares a revision and a transport with the server
  fix: Accept `initialize` for 2024-11-05 to 2025-11-25 as well as the stateless revisions, on stdio or Streamable HTTP.
  caught-by: [has-no-handshake@any]
  hosts: {about: handshake}

- id: host/later-page
  title: Each tool is on a page that hosts read
  fix: Return all tools in one page of tools/list, with no `nextCursor`.
  caught-by: [tools-have-two-pages@any]
  hosts: {}

- id: host/too-many-tools
  title: The list has no more tools than hosts accept
  fix: List well under 128 tools, since other servers count too. Merge related tools, or let users enable sets of them.
  caught-by: [lists-140-tools@any]
  hosts: {}

- id: host/name-collision
  title: No two tools get the same name in a host
  fix: Make the names differ in a letter or digit within their first 30 characters, and not only in `.`, `-` or `_`.
  caught-by: [names-differ-in-punctuation@any]
  hosts: {overlaps: [tools/names-are-unique]}

- id: host/name-characters
  title: Each tool name has only characters that hosts and model APIs accept
  fix: Start the name with a letter, and use only ASCII letters, digits and `_`, as in `files_read`.
  caught-by: [name-has-a-dot@any]
  hosts: {overlaps: [tools/name-is-a-string, tools/name-characters, tools/name-length]}

- id: tools/name-fits-model-apis
  title: Each tool name is short enough for hosts and model APIs
  fix: Shorten the name to 40 characters. Hosts add the server's name to it, and most limit the total to 64.
  caught-by: [name-is-long, name-has-59-characters@any]
  hosts: {overlaps: [tools/name-length]}

- id: host/invalid-definition
  title: Hosts can parse each tool's definition
  fix: "Give the member its type in the specification, and omit it if it has no value; do not write null. Put \"type\": \"object\" at the root of `inputSchema`."
  caught-by: [tool-description-is-null@any]
  hosts:
    overlaps:
      - tools/list-shape
      - tools/name-is-a-string
      - tools/input-schema-is-present
      - tools/input-schema-is-of-an-object
      - tools/input-schema-outline
      - tools/output-schema-outline
      - tools/annotations-shape
      - tools/task-support-value
      - lists/titles-and-descriptions
      - icons/shape
      - tools/input-schema-is-valid

- id: host/empty-description
  title: No host or model API refuses a tool for an empty description
  fix: Describe what the tool does in at least one sentence.
  caught-by: [description-is-empty@any]
  hosts: {overlaps: [lists/titles-and-descriptions, tools/has-a-description]}

- id: host/invalid-schema
  title: Each inputSchema is valid in the dialects that hosts assume
  fix: "Write what is valid in both draft-07 and 2020-12: one schema in `items`, a number in `exclusiveMinimum`, a list of names in `required`, and a `$ref` only to the schema's own `$defs`."
  caught-by: [items-is-a-list@any]
  hosts:
    overlaps:
      - tools/input-schema-is-present
      - tools/input-schema-is-of-an-object
      - tools/input-schema-outline
      - tools/input-schema-is-valid
      - tools/references-resolve
      - tools/references-are-local
      - tools/required-names-are-described

- id: host/boolean-schema
  title: No property's schema is a boolean
  fix: "Replace `true` with a schema that has a `type`, such as {\"type\": \"object\"}. Remove a property whose schema is `false`."
  caught-by: [property-schema-is-true@any]
  hosts: {overlaps: [tools/input-schema-outline, tools/output-schema-outline]}

- id: host/missing-properties
  title: No inputSchema lacks the `properties` that model APIs require
  fix: "Write {\"type\": \"object\", \"properties\": {}} for a tool with no parameters."
  caught-by: [schema-lacks-properties@any]
  hosts: {overlaps: [tools/input-schema-is-present, tools/input-schema-is-of-an-object, tools/input-schema-outline]}

- id: host/property-name
  title: Each property name has only characters that hosts and model APIs accept
  fix: Rename the property to at most 64 ASCII letters, digits and `_`, starting with a letter, as in `filter_search`. Map it back in the handler.
  caught-by: [property-name-has-brackets@any]
  hosts: {}

- id: tools/arrays-have-items
  title: Each array parameter has an `items` schema
  fix: "Add `items` with a `type`, also beside `prefixItems`, as in {\"type\": \"array\", \"items\": {\"type\": \"string\"}}."
  caught-by: [array-lacks-items]
  hosts: {}

- id: tools/no-alternatives-at-the-root
  title: No inputSchema has oneOf, anyOf or allOf at its root
  fix: Make the root a plain object with all the properties, and validate their combination in the handler. Or move the alternatives under one property.
  caught-by: [alternatives-at-the-root]
  hosts: {}

- id: host/enum-value
  title: Each enum has only values that model APIs accept
  fix: List only strings that are not empty. For "no value", make the property optional; for numbers, use `minimum` and `maximum`.
  caught-by: [enum-has-an-empty-string@any]
  hosts: {overlaps: [tools/input-schema-is-valid]}

- id: host/pattern-syntax
  title: Hosts can compile each regular expression
  fix: Write the pattern for JavaScript's Unicode mode, with no lookaround, inline flag, `(?P<name>` or escaped letter such as `\Z`, and do not escape `_` or `-`. Or validate it in the handler.
  caught-by: [output-pattern-has-a-python-group@any]
  hosts: {overlaps: [tools/input-schema-is-valid, tools/output-schema-is-valid]}

- id: host/unsupported-keyword
  title: Each schema has only keywords that model APIs accept
  fix: Remove the keyword, state the constraint in the property's description, and validate it in the handler. Give each schema one `type`.
  caught-by: [schema-has-a-const@any]
  hosts: {overlaps: [tools/input-schema-is-valid, tools/references-resolve, tools/references-are-local]}

- id: host/output-schema
  title: Hosts can use each outputSchema
  fix: "Give the outputSchema \"type\": \"object\" and no `$schema`, and keep it valid and self-contained. Wrap a list in one property."
  caught-by: [output-schema-is-of-an-array@any]
  hosts: {overlaps: [tools/output-schema-outline, tools/output-schema-is-valid, tools/references-resolve, tools/references-are-local]}

- id: host/invalid-result
  title: Hosts can parse each tool result
  fix: Wrap a text that is a JSON array, number or boolean in an object. Give each member of the result its type in the specification, and omit it if it has no value.
  caught-by: [result-text-is-a-number@any]
  hosts:
    about: results
    overlaps:
      - tools/result-has-content
      - tools/is-error-is-a-boolean
      - tools/structured-content-is-an-object
      - tools/structured-content-is-present
      - content/type-is-known
      - content/text
      - content/image
      - content/audio
      - content/embedded-resource
      - content/resource-link
      - content/annotations
      - content/base64
      - resources/contents-shape

- id: host/invalid-output
  title: Each structuredContent passes the validation of hosts
  fix: Return `structuredContent` that fits the outputSchema, including each `format`. A date-time needs an offset, as in 2026-03-04T09:30:00Z.
  caught-by: [date-time-lacks-offset@any]
  hosts:
    about: results
    overlaps: [tools/structured-content-is-an-object, tools/structured-content-is-present, tools/structured-content-conforms, tools/output-schema-is-valid]

- id: host/invalid-error-output
  title: No error result has structuredContent that breaks the outputSchema
  fix: Omit `structuredContent` from a result with `isError`, and put the message in a text block.
  caught-by: [error-result-breaks-output-schema@any]
  hosts: {about: results}

- id: host/structured-content
  title: A structured result reaches the model in each host
  fix: Return the same data twice, as `structuredContent` and as JSON in a text block. Each host shows the model only one of them.
  caught-by: [structured-result-has-no-block@any]
  hosts: {about: results, overlaps: [tools/result-has-content, tools/structured-content-has-text]}

- id: host/block-type
  title: Each result has a block that hosts give the model
  fix: Add a text block that states the result, beside each audio, image, resource or link block. For a link, include its URI.
  caught-by: [result-is-only-audio@any]
  hosts: {about: results}

- id: host/large-result
  title: Most of each result fits in the limits of hosts
  fix: Return at most 8,000 characters by default. Add a limit and a cursor to the tool's parameters, and say in the result how to get the rest.
  caught-by: [result-has-600-kilobytes@any]
  hosts: {about: results}

- id: host/slow-call
  title: Each call returns before hosts give up
  fix: Return within 5 s. For longer work, return an id at once, and add a tool that reports the outcome.
  caught-by: [call-takes-6-seconds@2026-07-28]
  hosts: {about: results}

# Only a user's profile has a rule without a cause, so no fault can fail this check.
- id: host/other
  title: No other rule of a profile loses a tool or a result
  fix: Change what the profile's rule describes. `mcproof hosts` shows the rule's reason.
  hosts: {}
