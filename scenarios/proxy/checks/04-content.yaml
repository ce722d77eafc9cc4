# Prompts, resources and completion.

- id: proxy-prompts/keeps-arguments
  title: A prompt is requested by its original name, with its arguments
  fix: Remove the prefix from the name, and forward `arguments`.
  applies: &prompts {capability: prompts}
  caught-by: [drops-arguments-of-prompts]
  steps:
    - front: {prompt: greet, arguments: {who: Zoë, tone: "007"}, equals: [params.arguments]}
      expect: {params: {name: greet}}

- id: proxy-prompts/keeps-messages
  title: A prompt's messages come back, with their roles and content
  fix: Return the server's result as it is.
  applies: *prompts
  needs: [proxy-prompts/keeps-arguments]
  caught-by: [makes-every-role-user]
  steps:
    - front: {prompt: greet, arguments: {who: "${mark}"}}
    - back:
        result:
          messages:
            - {role: user, content: {type: text, text: Greet me.}}
            - {role: assistant, content: {type: image, data: "iVBORw0KGgo=", mimeType: image/png}}
        keeps: [result.messages]

- id: proxy-resources/keeps-text
  title: A resource is read by its original URI, and its text comes back
  fix: Undo any change to the URI, and return the server's contents as they are.
  applies: &resources {capability: resources}
  caught-by: [drops-resource-types]
  steps:
    - {front: {read: note}, expect: {params: {uri: "stock://files/note.txt"}}}
    - back:
        result: {contents: [{uri: "stock://files/note.txt", mimeType: text/plain, text: "one\r\ntwo é\n"}]}
        keeps: [result.contents.0.text, result.contents.0.mimeType]

- id: proxy-resources/keeps-bytes
  title: A resource's bytes come back
  fix: Forward `blob` without decoding it.
  applies: *resources
  needs: &read [proxy-resources/keeps-text]
  caught-by: [encodes-blobs-for-urls]
  steps:
    - front: {read: photo}
    - back:
        result: {contents: [{uri: "stock://files/photo.png", mimeType: image/png, blob: "iVBORw0KGgr7/+8="}]}
        keeps: [result.contents.0.blob]

- id: proxy-resources/keeps-every-content
  title: A read with several contents returns all of them
  fix: Return all of `contents`, and not only the first.
  applies: *resources
  needs: *read
  caught-by: [keeps-only-the-first-content]
  steps:
    - front: {read: folder}
    - back:
        result: {contents: [{uri: "stock://files/folder/a", text: first}, {uri: "stock://files/folder/b", text: second}]}
        keeps: [result.contents.0.text, result.contents.1.text]

- id: proxy-resources/reads-through-templates
  title: A URI made from a template reaches the server
  fix: Route an unlisted URI by the templates that match it.
  applies: *resources
  needs: *read
  caught-by: [reads-only-listed-resources]
  steps:
    - {front: {read: by-serial, arguments: {serial: B12}}, expect: {params: {uri: "stock://items/B12"}}}

- id: proxy-resources/failure-stays-an-error
  title: A read that fails comes back as an error
  fix: Relay the error, and do not answer with empty contents.
  applies: *resources
  needs: *read
  caught-by: [turns-failed-reads-into-nothing]
  steps:
    - front: {read: broken}
    - {back: {error: {code: -32603, message: The disk failed.}}, expect: {error: {$type: object}}}

- id: proxy-resources/keeps-private-scope
  title: A private result does not become public, and its TTL is not extended
  fix: Keep the server's `cacheScope`, and never raise its `ttlMs`.
  applies: {capability: resources, revisions: modern}
  needs: *read
  caught-by: [makes-results-public]
  steps:
    - front: {read: hinted}
    - back: {result: {contents: [{uri: "stock://files/hinted.txt", text: mine}], ttlMs: 1000, cacheScope: private}}
      expect: {result: {cacheScope: private, ttlMs: {$max: 1000}}}

- id: proxy-completion/round-trip
  title: A completion request reaches the server with the prompt's original name, and its values come back
  fix: Remove the prefix from `ref.name`, and return the server's result unchanged.
  applies: {capability: completions, revisions: 2025-03-26..}
  caught-by: [drops-completion-totals]
  steps:
    - front: {complete: greet, params: {argument: {name: who, value: Z}}, keeps: [params.argument]}
      expect: {params: {ref: {name: greet}}}
    - back: {result: {completion: {values: [Zoë, Zed], total: 12, hasMore: true}}, keeps: [result.completion]}
