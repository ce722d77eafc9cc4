# Content blocks, resources, prompts and completion.

- id: content-blocks-have-their-shape
  level: must
  section: schema
  rule: Each content block has the fields of its type.
  why: Clients reject the whole result for one block that they cannot decode.
  checks:
    - content/text
    - content/image
    - content/audio
    - content/embedded-resource
    - content/resource-link
    - content/annotations

- id: content-types-are-of-the-revision
  level: {2024-11-05: should, 2025-06-18: must}
  section: content-types
  rule: Each content block has a `type` that the negotiated revision defines. Before 2025-06-18, respecting the negotiated version is a SHOULD.
  why: Clients reject the whole result for one block that they cannot decode.
  checks: [content/type-is-known]

- id: binary-data-is-base64
  level: must
  section: prompts
  rule: Binary data is plain Base64, with a valid MIME type.
  why: Clients decode it strictly. A data URI or the URL-safe alphabet fails.
  checks: [content/base64, content/media-type]

- id: timestamps-are-iso-8601
  level: should
  section: resources
  revisions: 2025-06-18..
  rule: "`lastModified` is an ISO 8601 timestamp."
  why: The official client rejects a list that contains any other form.
  checks: [resources/last-modified-format]

- id: icons-have-their-shape
  level: must
  section: icons
  revisions: 2025-11-25..
  rule: Each icon has a `src` URI, and its `sizes` are a list of strings.
  why: Typed clients fail to decode the list that holds it.
  checks: [icons/shape]

- id: icons-use-safe-schemes
  level: should
  section: icons
  revisions: 2025-11-25..
  rule: An icon's `src` is an HTTP, HTTPS or `data:` URI.
  why: Clients must reject any other scheme.
  checks: [icons/scheme]

- id: embedding-implies-resources
  level: should
  section: tools
  revisions: 2025-06-18..
  rule: A server that embeds resources in tool results has the resources capability.
  why: The client may want to read or watch that resource later.
  checks: [content/embedding-server-has-resources]

- id: resources-have-their-shape
  level: must
  section: schema
  rule: Each resource has a URI and a name, and each template a URI template and a name. A read returns `contents`, each with a URI and either text or a blob.
  why: Clients reject the whole list or result otherwise.
  checks:
    - resources/list-shape
    - resources/descriptor
    - resources/templates-list-shape
    - resources/template-descriptor
    - resources/template-syntax
    - resources/read-shape
    - resources/contents-shape

- id: uris-are-valid
  level: must
  section: resources
  rule: A resource is identified by a URI as RFC 3986 defines it.
  why: Clients parse it, and the Python client rejects the whole list for one that is not.
  checks: [resources/uri-syntax]

- id: contents-are-well-described
  level: should
  section: resources
  rule: Each item that a read returns is either text or binary, has a valid MIME type if it has one, and is the requested resource.
  why: Clients use these fields to decide how to show an item and where to store it.
  checks:
    - resources/text-or-blob
    - resources/mime-type-syntax
    - resources/contents-are-of-the-uri
    - resources/listed-resource-exists

- id: size-is-in-bytes
  level: advice
  section: resources
  rule: A resource's `size` is the number of bytes in its content. That content may change between the list and the read.
  why: Hosts use it to budget the model's context.
  checks: [resources/size-is-right]

- id: reads-are-answered
  level: must
  section: resources
  rule: A server with the resources capability answers resources/read, and validates the URI that it is given.
  why: A crash or a hang also fails the user's other requests.
  checks: [resources/read-is-answered, resources/invalid-uri]

- id: missing-resource-is-an-error
  level: {2024-11-05: should, 2026-07-28: must}
  section: resource-errors
  rule: A resource that does not exist returns an error, not an empty result. The code is -32002, and from 2026-07-28 it is -32602.
  why: An empty result looks like an empty resource.
  checks:
    - resources/unknown-uri
    - resources/unknown-template-instance
    - resources/unknown-uri-code
    - resources/unknown-uri-is-invalid-params

- id: prompts-have-their-shape
  level: must
  section: schema
  rule: Each prompt and argument has a name. A prompt returns `messages`, each with the role `user` or `assistant` and one content block.
  why: Clients reject the whole list or result otherwise.
  checks:
    - prompts/list-shape
    - prompts/descriptor
    - prompts/argument-descriptor
    - prompts/result-shape
    - prompts/message-role
    - prompts/message-content

- id: embedded-resources-have-a-type
  level: must
  section: prompts
  rule: A resource that a prompt embeds has a MIME type.
  why: The host needs it to present the resource to the model.
  checks: [prompts/embedded-resource-has-mime-type]

- id: prompts-are-answered
  level: must
  section: prompts
  rule: A server with the prompts capability answers prompts/get.
  why: A crash or a hang also fails the user's other requests.
  checks: [prompts/get-is-answered]

- id: prompt-errors-are-invalid-params
  level: should
  section: prompt-errors
  rule: An unknown prompt, or an argument that is missing or invalid, returns the error -32602.
  why: An incomplete prompt otherwise goes to the model.
  checks:
    - prompts/unknown-name
    - prompts/unknown-name-code
    - prompts/missing-argument
    - prompts/missing-argument-code
    - prompts/argument-of-wrong-type
    - prompts/listed-prompt-exists

- id: completion-is-declared
  level: must
  section: completion
  revisions: 2025-03-26..
  rule: A server that completes arguments declares `completions`.
  why: Hosts ask only when it is declared.
  checks: [capabilities/completions-declared]

- id: declared-completion-is-implemented
  level: should
  section: completion
  revisions: 2025-03-26..
  rule: A server that declares `completions` implements completion/complete. The specification implies this, and has no MUST for it.
  why: Hosts then send the request on every keystroke.
  checks: [completion/is-answered]

- id: completions-have-their-shape
  level: must
  section: completion
  rule: A completion has at most 100 `values`, all strings, with an integer `total` and a boolean `hasMore` if any.
  why: The official clients reject any other.
  checks: [completion/result-shape, completion/at-most-100-values]

- id: completion-counts-agree
  level: should
  section: completion
  rule: "`total` counts all matches, and `hasMore` says whether there are more than were sent."
  why: Hosts show both to the user.
  checks: [completion/counts-agree]

- id: completion-inputs-are-validated
  level: should
  section: completion
  rule: An unknown prompt, or a missing parameter, in a completion request returns the error -32602.
  why: An empty list hides the client's mistake.
  checks: [completion/unknown-prompt, completion/missing-argument, completion/missing-argument-code]

- id: malformed-params-are-invalid-params
  level: should
  section: json-rpc-errors
  rule: A request that lacks a required parameter returns the error -32602. It is a SHOULD, since a client must not send one.
  why: Any other code tells the client that the server is at fault, and worth a retry.
  checks: [resources/read-without-uri, prompts/get-without-name, jsonrpc/invalid-params-code]

- id: completion-takes-context
  level: must
  section: completion
  revisions: 2025-06-18..
  rule: A completion request may carry the arguments chosen so far in `context`.
  why: Hosts send it forevery argument after the first.
  checks: [completion/accepts-context]
