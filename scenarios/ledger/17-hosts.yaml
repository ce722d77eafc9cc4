# What real hosts and model APIs require beyond the specification. The profiles in scenarios/hosts/ have the evidence.

- id: hosts-can-connect
  level: advice
  section: initialization
  rule: A server starts in time, and speaks a revision and a transport of each host.
  why: A host that cannot connect shows the model none of the server's tools.
  checks: [host/slow-start, host/exits-on-discover, host/unsupported-protocol]

- id: hosts-keep-each-tool
  level: advice
  section: tools
  rule: The tool list, and each name and schema in it, use only what hosts and model APIs accept.
  why: Otherwise a host drops the tool or the whole list, often silently, or the model API rejects each request.
  checks:
    - host/later-page
    - host/too-many-tools
    - host/name-collision
    - host/name-characters
    - tools/name-fits-model-apis
    - host/invalid-definition
    - host/empty-description
    - host/invalid-schema
    - host/boolean-schema
    - host/missing-properties
    - host/property-name
    - tools/arrays-have-items
    - tools/no-alternatives-at-the-root
    - host/enum-value
    - host/pattern-syntax
    - host/unsupported-keyword
    - host/output-schema
    - host/other

- id: hosts-deliver-each-result
  level: advice
  section: tools
  rule: A tool's result has a form, a size and a duration that hosts accept.
  why: Otherwise the model gets an error, nothing, or a small part of the result.
  checks:
    - host/invalid-result
    - host/invalid-output
    - host/invalid-error-output
    - host/structured-content
    - host/block-type
    - host/large-result
    - host/slow-call
