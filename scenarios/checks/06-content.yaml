# Content blocks, resources, prompts and completion.

- id: content/type-is-known
  title: Each block has a type of the negotiated revision
  fix: Send audio from 2025-03-26 and links from 2025-06-18; before that, use text.
  caught-by: [block-has-unknown-type, links-in-every-revision@..2025-03-26]
  shape: [ContentBlock]

- id: content/text
  title: Each text block has a text string
  fix: Serialize other values before putting them in `text`.
  caught-by: [text-is-an-object]
  shape: [TextContent.*]

- id: content/image
  title: Each image has data and a mimeType
  fix: Set both, as strings.
  caught-by: [image-lacks-mime-type]
  shape: [ImageContent.*]

- id: content/audio
  title: Each audio block has data and a mimeType
  fix: Set both, as strings.
  caught-by: [audio-lacks-data]
  applies: {revisions: 2025-03-26..}
  shape: [AudioContent.*]

- id: content/embedded-resource
  title: Each embedded resource has a resource object
  fix: Nest the uri and the text or blob under `resource`.
  caught-by: [embedded-resource-is-flat]
  shape: [EmbeddedResource.*]

- id: content/resource-link
  title: Each resource link has a uri and a name
  fix: Set both, as strings.
  caught-by: [link-lacks-name]
  applies: {revisions: 2025-06-18..}
  shape: [ResourceLink.*]

- id: content/annotations
  title: audience holds roles, and priority is from 0 to 1
  fix: Use `user` and `assistant`, and scale the priority.
  caught-by: [priority-is-out-of-range]
  shape: [Annotated.*, Annotations.*]

- id: content/base64
  title: Image, audio and blob data is Base64
  fix: Send the standard alphabet with padding, and no `data:` prefix or line breaks.
  caught-by: [image-is-a-data-uri]
  shape: [base64]

- id: content/media-type
  title: Each image and audio block has a MIME type of its kind
  fix: Use the full type, such as `image/png`.
  caught-by: [mime-type-is-an-extension]
  watch:
    each: block
    where: {type: {$any: [image, audio]}, mimeType: {$type: string}}
    expect: {mimeType: {$regex: &media-type "^[A-Za-z0-9!#$&^_.+-]+/[A-Za-z0-9!#$&^_.+-]+ *(;|$)"}}

- id: resources/last-modified-format
  title: Each lastModified is ISO 8601
  fix: Use the form 2025-01-12T15:00:58Z.
  caught-by: [timestamp-is-informal]
  watch: {each: resource, at: annotations.lastModified, where: {$type: string}, expect: {$regex: "^[0-9]{4}-?[0-9]{2}-?[0-9]{2}(T[0-9:.,]+(Z|[+-][0-9:]+)?)?$"}}
  otherwise: no resource says when it was modified

- id: icons/shape
  title: Each icon has a src, and its other fields have the right types
  fix: Write `sizes` as an array, such as ["48x48"].
  caught-by: [icon-sizes-is-text]
  shape: [Icons.*, Icon.*]
  otherwise: the server has no icons

- id: icons/scheme
  title: Each tool's icon has a web URL or a data URI
  fix: "Use an https: or data: URI."
  caught-by: [icon-is-a-file]
  watch: {each: tool, at: icons.*.src, where: {$type: string}, expect: {$regex: "^(https?|data):"}}
  otherwise: no tool has an icon

- id: content/embedding-server-has-resources
  title: A server that embeds resources declares the resources capability
  fix: Declare and implement `resources`.
  caught-by: [embeds-without-resources]
  needs: [capabilities/resources-declared]
  rule: embedding-needs-resources
  otherwise: no tool embeds a resource

- id: resources/list-shape
  title: The result of resources/list has a resources array of objects
  fix: Send `resources` as an array, even when it is empty.
  caught-by: [resources-are-null]
  shape: [ListResourcesResult.*]

- id: resources/descriptor
  title: Each resource has a uri and a name, and its size is an integer
  fix: Set both, and leave out the fields that have no value.
  caught-by: [resource-lacks-name]
  shape: [Resource.*]

- id: resources/templates-list-shape
  title: The result of resources/templates/list has a resourceTemplates array of objects
  fix: Name the member `resourceTemplates`.
  caught-by: [templates-have-the-wrong-key]
  shape: [ListResourceTemplatesResult.*]

- id: resources/template-descriptor
  title: Each template has a uriTemplate and a name
  fix: Name the member `uriTemplate`, and not `uri`.
  caught-by: [template-lacks-name]
  shape: [ResourceTemplate.*]
  otherwise: the server has no templates

- id: resources/template-syntax
  title: Each uriTemplate follows RFC 6570
  fix: Write variables as {name}, with no spaces or hyphens.
  caught-by: [template-is-unclosed]
  shape: [uri-template]
  otherwise: the server has no templates

- id: resources/read-shape
  title: The result of resources/read has a contents array of objects
  fix: Send `contents` as an array, and errors as JSON-RPC errors.
  caught-by: [contents-are-an-object, error-inside-a-result]
  shape: [ReadResourceResult.*]

- id: resources/contents-shape
  title: Each item of contents has a uri, and text or a blob
  fix: Set `uri`, and one of `text` and `blob`, as strings.
  caught-by: [contents-lack-uri]
  shape: [Contents, TextResourceContents.*, BlobResourceContents.*]

- id: resources/uri-syntax
  title: Each URI has a scheme, and only ASCII with no spaces
  fix: Add a scheme, and percent-encode the rest.
  caught-by: [uri-is-a-path, uri-is-not-ascii]
  shape: [uri]

- id: resources/text-or-blob
  title: No item of contents has both text and a blob
  fix: Send only the one that applies.
  caught-by: [contents-have-both]
  watch: {of: [read, read-template], at: result.contents.*, forbid: {text: {$type: string}, blob: {$type: string}}}
  otherwise: &no-reads no resource could be read

- id: resources/mime-type-syntax
  title: Each mimeType has a type and a subtype
  fix: Use the full type, such as `text/plain`.
  caught-by: [resource-type-is-a-word]
  watch: {of: [read, read-template], at: result.contents.*.mimeType, where: {$type: string}, expect: {$regex: *media-type}}
  otherwise: no resource has a MIME type

- id: resources/contents-are-of-the-uri
  title: A single item of contents has the requested URI
  fix: Copy the URI from the request.
  caught-by: [contents-have-another-uri]
  rule: contents-are-of-uri
  otherwise: *no-reads

- id: resources/listed-resource-exists
  title: A listed resource can be read
  fix: List only what can be read.
  caught-by: [lists-a-missing-resource]
  watch:
    of: [read]
    where: {request: {params: {uri: {$not: {$regex: "^https?:"}}}}}
    forbid: {error: {code: {$any: [-32002, -32602]}}}
  otherwise: the server lists no resources

- id: resources/size-is-right
  title: Each resource's size equals the size of its content
  fix: Count bytes, before any Base64, and not characters.
  caught-by: [size-counts-characters]
  rule: size-is-of-contents
  otherwise: no resource states its size

- id: resources/read-is-answered
  title: resources/read is implemented, and answered
  fix: Implement it, and turn exceptions into errors.
  caught-by: [read-is-unknown]
  watch: {of: [read, read-template, read-unknown, fetch-capable], must-answer: true, forbid: {error: {code: -32601}}}
  otherwise: the server lists no resources

- id: resources/read-without-uri
  title: A resources/read without a URI is refused
  fix: Validate the request, and answer with -32602.
  caught-by: [exits-on-read-without-uri]
  applies: {capability: resources}
  connection: disruptive
  steps:
    - {request: resources/read, params: {}, expect: {refused: true}}

- id: resources/invalid-uri
  title: A resources/read with an invalid URI is refused
  fix: Validate the URI, and answer with -32602.
  caught-by: [exits-on-invalid-uri]
  applies: {capability: resources, variables: [missing-uri]}
  connection: disruptive
  steps:
    - {request: resources/read, params: {uri: "${missing} is not a URI"}, expect: {$not: {result: {contents: {$min-length: 1}}}}}

- id: resources/unknown-uri
  title: An unknown resource returns an error
  fix: Answer with the not-found error, and not with empty contents.
  caught-by: [unknown-resource-is-empty]
  applies: {capability: resources}
  steps:
    - {request: resources/read, params: {uri: "${missing-uri}"}, expect: {refused: true}}

- id: resources/unknown-template-instance
  title: A URI that only matches a template gets no empty result
  fix: Answer with the not-found error when the record does not exist.
  caught-by: [unknown-record-is-empty]
  needs: [resources/unknown-uri]
  watch: {of: [read-unknown], forbid: {result: {contents: []}}}
  otherwise: the server has no templates

- id: resources/unknown-uri-code
  title: The error for an unknown resource has the code -32002
  fix: Use -32002 in the revisions with a handshake.
  caught-by: [not-found-has-code-zero]
  applies: {revisions: legacy}
  watch: {of: [resources/unknown-uri], expect: {error: {code: -32002}}}

- id: resources/unknown-uri-is-invalid-params
  title: The error for an unknown resource has the code -32602
  fix: Use -32602 from 2026-07-28.
  caught-by: [not-found-is-internal-error]
  applies: {revisions: modern}
  watch: {of: [resources/unknown-uri], expect: {error: {code: -32602}}}

- id: prompts/list-shape
  title: The result of prompts/list has a prompts array of objects
  fix: Send `prompts` as an array, even when it is empty.
  caught-by: [prompts-are-names]
  shape: [ListPromptsResult.*]

- id: prompts/descriptor
  title: Each prompt has a name, and an array of arguments if any
  fix: Send `arguments` as an array, and not as a schema or null.
  caught-by: [prompt-arguments-are-null]
  shape: [Prompt.*]

- id: prompts/argument-descriptor
  title: Each argument has a name, and required is a boolean
  fix: Write `required` as true or false.
  caught-by: [required-is-text]
  shape: [PromptArgument.*]
  otherwise: no prompt has arguments

- id: prompts/result-shape
  title: The result of prompts/get has a messages array of objects
  fix: Put the messages in `messages`.
  caught-by: [prompt-lacks-messages]
  shape: [GetPromptResult.*]

- id: prompts/message-role
  title: Each message has the role user or assistant
  fix: Use `user` for what would be a system message.
  caught-by: [prompt-has-system-role]
  shape: [PromptMessage.role]

- id: prompts/message-content
  title: Each message has one content block
  fix: "Send {\"type\": \"text\", \"text\": ...}, and not a string or an array."
  caught-by: [prompt-text-is-bare]
  shape: [PromptMessage.content]

- id: prompts/embedded-resource-has-mime-type
  title: Each resource in a prompt has a mimeType
  fix: Set `mimeType` on the embedded resource.
  caught-by: [embedded-resource-lacks-type]
  watch: {of: [prompt, prompt-full], at: result.messages.*.content.resource, expect: {mimeType: {$absent: false}}}
  otherwise: no prompt embeds a resource

- id: prompts/get-is-answered
  title: prompts/get is implemented, and answered
  fix: Implement it, and turn exceptions into errors.
  caught-by: [prompt-crashes]
  watch: {of: [prompt, prompt-full, prompt-missing], must-answer: true, forbid: {error: {code: -32601}}}
  otherwise: the server lists no prompts

- id: prompts/get-without-name
  title: A prompts/get without a name is refused
  fix: Validate the request, and answer with -32602.
  caught-by: [exits-on-nameless-prompt]
  applies: {capability: prompts}
  connection: disruptive
  steps:
    - {request: prompts/get, params: {}, expect: {refused: true}}

- id: prompts/unknown-name
  title: An unknown prompt returns an error
  fix: Answer with -32602.
  caught-by: [unknown-prompt-is-empty]
  applies: {capability: prompts}
  steps:
    - {request: prompts/get, params: {name: "${missing}"}, expect: {refused: true}}

- id: prompts/unknown-name-code
  title: The error for an unknown prompt has the code -32602
  fix: Use -32602 for a prompt that does not exist.
  caught-by: [unknown-prompt-is-internal-error]
  watch: {of: [prompts/unknown-name], expect: {error: {code: -32602}}}

- id: prompts/missing-argument
  title: A missing required argument returns an error
  fix: Check the required arguments before filling the prompt in.
  caught-by: [prompt-fills-in-undefined]
  watch: {of: [prompt-missing], expect: {refused: true}}
  otherwise: no prompt has a required argument

- id: prompts/missing-argument-code
  title: The error for a missing prompt argument has the code -32602
  fix: Use -32602 for a missing argument.
  caught-by: [missing-argument-is-internal-error]
  watch: {of: [prompt-missing], at: error.code, expect: -32602}
  otherwise: no prompt refused a missing argument

- id: prompts/argument-of-wrong-type
  title: An argument that is not a string returns an error
  fix: Validate the arguments before using them.
  caught-by: [prompt-takes-any-type]
  connection: disruptive
  steps:
    - {request: prompts/get, params: "${mistyped-prompt}", expect: {refused: true}}

- id: prompts/listed-prompt-exists
  title: A listed prompt that takes no arguments can be fetched
  fix: Serve every prompt that is listed.
  caught-by: [lists-a-missing-prompt]
  watch: {of: [prompt], where: {request: {params: {arguments: {$max-length: 0}}}}, forbid: {error: {code: -32602}}}
  otherwise: every prompt has a required argument

- id: capabilities/completions-declared
  title: Completions are returned only with the completions capability
  fix: Declare `completions` in the capabilities.
  caught-by: [hides-its-completions]
  watch: {of: [unoffered-complete, complete], forbid: {label: unoffered-complete, result: {completion: {values: {$min-length: 1}}}}}
  otherwise: &nothing-to-complete no prompt or template has an argument

- id: completion/is-answered
  title: completion/complete is implemented, and answered
  fix: Answer with empty values where there is nothing to suggest.
  caught-by: [completion-is-unknown]
  applies: {capability: completions}
  watch: {of: [complete], must-answer: true, forbid: {error: {code: -32601}}}
  otherwise: *nothing-to-complete

- id: completion/result-shape
  title: Completion values are strings under `completion`
  fix: Nest `values` in a `completion` object.
  caught-by: [completion-values-are-objects]
  shape: [CompleteResult.*, Completion.*]
  otherwise: &no-completion the server returned no completion

- id: completion/at-most-100-values
  title: No completion has over 100 values
  fix: Truncate the list to 100 values, and set `hasMore`.
  caught-by: [completes-too-much]
  watch: {of: [complete], at: result.completion.values, where: {$type: array}, expect: {$max-length: 100}}
  otherwise: *no-completion

- id: completion/counts-agree
  title: total and hasMore agree with the values
  fix: Count the values before truncating the list.
  caught-by: [total-is-too-small]
  rule: completion-adds-up
  otherwise: no completion has a total

- id: completion/unknown-prompt
  title: Completing an unknown prompt returns -32602
  fix: Look the prompt up first.
  caught-by: [completes-unknown-prompts]
  applies: {capability: completions, revisions: 2025-03-26..}
  needs: [completion/is-answered]
  steps:
    - request: completion/complete
      params: {ref: {type: ref/prompt, name: "${missing}"}, argument: {name: topic, value: ""}}
      given: {$not: {error: {code: -32601}}}
      expect: {error: {code: -32602}}

- id: completion/missing-argument
  title: A completion request with no argument is refused
  fix: Validate the request, and answer with -32602.
  caught-by: [exits-on-bare-completion]
  applies: {capability: completions, revisions: 2025-03-26..}
  connection: disruptive
  steps:
    - {request: completion/complete, params: {ref: "${completable.ref}"}, expect: {refused: true}}

- id: completion/missing-argument-code
  title: The error for a missing completion argument has the code -32602
  fix: Use -32602 for a missing parameter.
  caught-by: [bare-completion-is-internal-error]
  applies: {revisions: 2025-03-26..}
  watch: {of: [completion/missing-argument], expect: {error: {code: -32602}}}

- id: jsonrpc/invalid-params-code
  title: A tools/call, resources/read or prompts/get without a name or URI returns -32602
  fix: Map validation errors to -32602.
  caught-by: [validation-errors-are-internal]
  watch:
    of: [tools/call-without-name, resources/read-without-uri, prompts/get-without-name]
    at: error.code
    expect: {$any: [-32602, -32600, -32020]}
  otherwise: the server has no tools, resources or prompts

- id: completion/accepts-context
  title: A completion request with context is still served
  fix: Accept `context`, even if it is not used.
  caught-by: [rejects-completion-context]
  applies: {capability: completions}
  steps:
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: &typed {name: "${completable.argument}", value: a}}
      given: {succeeded: true}
    - request: completion/complete
      params: {ref: "${completable.ref}", argument: *typed, context: {arguments: {}}}
      expect: {succeeded: true}
  otherwise: the server does not complete that argument
