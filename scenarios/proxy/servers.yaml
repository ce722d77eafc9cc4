# The mock servers behind the proxy. Each list is written as a list of pages. Steps refer to an item by its `name`.
# A unique marker is prepended to each description, which identifies the item if the proxy renames it.
# The second server exists only with {config} and {http-config}.
- name: inventory
  tools:
    - - &relay
        name: relay
        description: Takes anything, and answers as the check says.
        inputSchema: {type: object, additionalProperties: true}
      - {name: probe, description: Answers at once., inputSchema: {type: object}}
      - name: described
        title: A described tool
        description: "Counts the stock of one shelf.\n\nIt says \"none\" for an empty shelf, and é stays é."
        inputSchema:
          type: object
          properties:
            shelf: {type: string, minLength: 1, pattern: "^[A-Z]\\d+$", description: Such as B12}
            unit: {enum: [piece, box, null], default: null}
            range: {type: array, items: {type: integer, minimum: 0}, maxItems: 2}
            filter: {oneOf: [{type: string}, {type: object, additionalProperties: {type: boolean}}]}
          required: [shelf]
          additionalProperties: false
        annotations: {title: Count stock, readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false}
        icons: [{src: "https://example.com/shelf.png", mimeType: image/png, sizes: [48x48]}]
        _meta: {example.com/owner: {team: stock, tier: 2}}
        x-vendor: {since: 3}
      - name: typed
        description: Gives structured content.
        inputSchema: {type: object}
        outputSchema: {type: object, properties: {count: {type: integer}, tags: {type: array, items: {type: string}}}, required: [count]}
      - name: bounded
        description: Has a bound that no double can hold.
        inputSchema: {type: object, properties: {serial: {type: integer, maximum: 9007199254740993}}}
      - name: referring
        description: Has a schema with a reference.
        inputSchema:
          type: object
          properties: {from: {$ref: "#/$defs/place"}, to: {$ref: "#/$defs/place"}}
          $defs: {place: {type: object, properties: {aisle: {type: integer}}}}
      - name: reconcile_quarterly_stock_counts_with_the_suppliers_invoices
        description: Has a name of 60 characters, which model APIs still take.
        inputSchema: {type: object}
    - [{name: middle, description: Stands on the second page., inputSchema: {type: object}}]
    - [{name: last, description: Stands on the last page., inputSchema: {type: object}}]
  prompts:
    - - name: greet
        title: A greeting
        description: Greets someone.
        arguments: [{name: who, description: Whom to greet, required: true}, {name: tone, required: false}]
    - [{name: last, description: Stands on the last page.}]
  resources:
    # Each check reads a different resource, so that the proxy cannot respond from a cache.
    - - {name: note, uri: "stock://files/note.txt", description: Text., mimeType: text/plain, size: 42, annotations: {audience: [user], priority: 0.5}}
      - {name: photo, uri: "stock://files/photo.png", description: Bytes., mimeType: image/png}
      - {name: folder, uri: "stock://files/folder", description: Several contents., mimeType: text/plain}
      - {name: broken, uri: "stock://files/broken.txt", description: Cannot be read., mimeType: text/plain}
      - {name: slow, uri: "stock://files/slow.txt", description: Is cancelled., mimeType: text/plain}
      - {name: watched, uri: "stock://files/watched.txt", description: Changes., mimeType: text/plain}
      - {name: hinted, uri: "stock://files/hinted.txt", description: Has cache hints., mimeType: text/plain}
    - [{name: last, uri: "stock://files/last.txt", description: Stands on the last page.}]
  templates:
    - [{name: by-serial, uriTemplate: "stock://items/{serial}", description: One item., mimeType: text/plain}]
    - [{name: last, uriTemplate: "stock://last/{serial}", description: Stands on the last page.}]

- name: warehouse-east
  tools: [[*relay]]
