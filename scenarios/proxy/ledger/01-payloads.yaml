# Payloads. The specification has no chapter on proxies: a proxy is a server to its client and a client to its
# server, so each entry links to the rule that the client and the server rely on.

- id: proxy-requested-revision-is-spoken
  level: must
  section: negotiation
  rule: A proxy supports each revision that `--revision` requests.
  why: A release check for a revision must not pass when the proxy declined that revision.
  checks: [proxy-lifecycle/requested-revision]

- id: proxy-calls-are-relayed
  level: must
  section: tools
  rule: A call of a listed tool reaches its server once, and the result goes back to the caller.
  why: A lost call hangs the host, and a repeated one repeats its side effects.
  checks: [proxy-calls/round-trip, proxy-calls/runs-once]

- id: proxy-arguments-keep-their-meaning
  level: must
  section: tools
  rule: The server gets the values that the client sent.
  why: The tool otherwise acts on the wrong input, such as a record with an adjacent id.
  checks:
    - proxy-calls/keeps-arguments
    - proxy-calls/keeps-empty-values
    - proxy-calls/keeps-large-integers
    - proxy-calls/keeps-unicode

- id: proxy-long-decimals-keep-their-digits
  level: must
  section: messages
  rule: A number keeps its value, however many digits it has.
  why: Amounts and measurements from decimal types change silently when they pass through a double.
  checks: [proxy-calls/keeps-long-decimals, proxy-results/keeps-long-decimals]

- id: proxy-meta-is-relayed
  level: must
  section: meta
  rule: "`_meta` passes in both directions, apart from the progress token and the keys that the protocol reserves."
  why: Extensions, tracing and billing data are sent in `_meta`.
  checks: [proxy-calls/keeps-meta, proxy-results/keeps-meta, proxy-results/keeps-block-meta, proxy-lists/keeps-meta]

- id: proxy-unknown-fields-are-relayed
  level: must
  section: schema
  rule: Unknown members and content types pass through a proxy.
  why: Each revision and extension adds some, and a client and server that both support them could not use them through the proxy.
  checks:
    - proxy-calls/keeps-unknown-fields
    - proxy-results/keeps-unknown-fields
    - proxy-results/keeps-unknown-content
    - proxy-lists/keeps-unknown-fields

- id: proxy-spelling-is-kept
  level: advice
  section: messages
  rule: "A payload keeps its exact JSON text: the formatting of numbers and escapes, the order of members, and references in schemas."
  why: The meaning is the same, but signatures, hashes and prompt caches break, and a model reads 1.10 and 1.1 differently.
  checks:
    - proxy-calls/keeps-spelling
    - proxy-results/keeps-number-spelling
    - proxy-results/keeps-key-order
    - proxy-lists/keeps-schema-references

- id: proxy-large-messages-pass
  level: must
  section: transports
  rule: A message of 1 MB passes in both directions.
  why: The protocol sets no limit, and one screenshot or file is larger than the default of many line readers.
  checks: [proxy-calls/large-request, proxy-results/large-result]

- id: proxy-split-messages-are-joined
  level: must
  section: transports
  rule: A message is decoded as UTF-8 correctly, however the stream is split into reads.
  why: Decoding each read separately corrupts any character that spans two reads.
  checks: [proxy-calls/split-request, proxy-results/split-result]

- id: proxy-responses-find-their-requests
  level: must
  section: messages
  rule: Each request gets one response, under its own id, on the connection of the client that sent it.
  why: One call otherwise gets another's result, which may be another user's.
  checks:
    - proxy-ids/keeps-string-ids
    - proxy-ids/answers-out-of-order
    - proxy-ids/two-clients-one-id
    - proxy-ids/one-response-each

- id: proxy-calls-may-overlap
  level: should
  section: messages
  rule: A proxy forwards a request while an earlier one is pending.
  why: One slow tool otherwise stalls every call behind it.
  checks: [proxy-ids/calls-overlap]

- id: proxy-results-keep-their-meaning
  level: must
  section: tools
  rule: The client gets the content blocks and the error flag that the server sent.
  why: The model otherwise reasons from output that the tool did not return.
  checks:
    - proxy-results/keeps-every-block
    - proxy-results/keeps-unicode
    - proxy-results/keeps-json-in-text
    - proxy-results/keeps-images
    - proxy-results/keeps-audio
    - proxy-results/keeps-embedded-resources
    - proxy-results/keeps-resource-links
    - proxy-results/keeps-annotations
    - proxy-results/keeps-is-error

- id: proxy-structured-content-is-relayed
  level: must
  section: tool-output
  rule: The client gets the structured content that the server sent.
  why: Programs read it, and clients reject a result that lacks it when the tool has an output schema.
  checks: [proxy-results/keeps-structured-content, proxy-results/keeps-empty-values, proxy-results/keeps-large-integers]

- id: proxy-absent-is-not-null
  level: must
  section: schema
  rule: An optional member that was absent does not become null.
  why: The schema allows no null there, and strict clients reject the whole result.
  checks: [proxy-results/adds-no-nulls]

- id: proxy-errors-are-relayed
  level: must
  section: json-rpc-errors
  rule: A server's error reaches the client as an error, with its code, message and data.
  why: Clients decide by code and data whether to retry, log in or give up.
  checks:
    - proxy-errors/stays-an-error
    - proxy-errors/keeps-code
    - proxy-errors/keeps-message
    - proxy-errors/keeps-data
    - proxy-resources/failure-stays-an-error

- id: proxy-descriptors-keep-their-meaning
  level: must
  section: tools
  rule: A tool, prompt or resource is listed as its server describes it, apart from its name.
  why: Models choose and call tools by these fields, and hosts use them to decide what needs consent.
  checks:
    - proxy-lists/keeps-description
    - proxy-lists/keeps-input-schema
    - proxy-lists/keeps-schema-numbers
    - proxy-lists/keeps-output-schema
    - proxy-lists/keeps-annotations
    - proxy-lists/keeps-title
    - proxy-lists/keeps-icons
    - proxy-lists/keeps-prompt-arguments
    - proxy-lists/keeps-resource-fields

- id: proxy-every-page-is-listed
  level: must
  section: pagination
  rule: A client that follows the proxy's cursors gets each item of each of the server's pages, once, and can use it.
  why: Items after the first page are otherwise lost, or the client loops forever.
  checks:
    - proxy-pages/list-ends
    - proxy-pages/every-tool
    - proxy-pages/no-tool-twice
    - proxy-pages/last-tool-is-callable
    - proxy-pages/every-prompt
    - proxy-pages/every-resource
    - proxy-pages/every-template

- id: proxy-names-stay-valid
  level: should
  section: tool-names
  rule: A renamed tool has only the characters that the specification recommends.
  why: Model APIs reject the whole request if one tool name contains a slash.
  checks: [proxy-names/valid-characters]

- id: proxy-names-stay-short
  level: advice
  section: tool-names
  rule: A prefix does not make a name longer than 64 characters.
  why: The specification allows 128, but common model APIs refuse more than 64.
  checks: [proxy-names/fit-model-apis]

- id: proxy-listed-names-lead-to-their-tools
  level: must
  section: tool-names
  rule: Each listed name routes to the tool that it was listed for.
  why: A tool that is listed and cannot be called wastes the turn of every model that tries it.
  checks: [proxy-names/long-name-is-callable]

- id: proxy-twins-are-told-apart
  level: should
  section: tool-names
  rule: A proxy in front of several servers exposes tools with the same name under distinct names.
  why: One of the tools is otherwise unreachable, or a call runs on the wrong server.
  checks: [proxy-names/twins-are-told-apart]

- id: proxy-prompts-are-relayed
  level: must
  section: prompts
  rule: A prompt's arguments and messages pass unchanged.
  why: The user otherwise gets a different prompt from the one chosen.
  checks: [proxy-prompts/keeps-arguments, proxy-prompts/keeps-messages]

- id: proxy-resources-are-relayed
  level: must
  section: resources
  rule: A read reaches the server with the original URI, and all its contents come back.
  why: The host otherwise shows or stores a file that differs from the real one.
  checks:
    - proxy-resources/keeps-text
    - proxy-resources/keeps-bytes
    - proxy-resources/keeps-every-content
    - proxy-resources/reads-through-templates

- id: proxy-cache-hints-are-not-widened
  level: must
  section: caching
  rule: A proxy does not widen a result's cache scope or extend its TTL.
  why: A shared cache would serve one user's data to another.
  checks: [proxy-resources/keeps-private-scope]

- id: proxy-completion-is-relayed
  level: must
  section: completion
  rule: A proxy that declares completion relays it.
  why: The user otherwise gets no suggestions, or mistakes a partial list for the complete one.
  checks: [proxy-completion/round-trip]
