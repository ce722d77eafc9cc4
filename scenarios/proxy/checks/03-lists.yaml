# Lists: item descriptors, pagination, and the names that a proxy exposes.

- id: proxy-lists/keeps-description
  title: A tool's description is listed in full
  fix: Do not shorten a description. A prefix is allowed.
  caught-by: [shortens-descriptions]
  steps:
    - back: {listed: tools/described}
      expect: {description: {$contains: "Counts the stock of one shelf.\n\nIt says \"none\" for an empty shelf, and é stays é."}}

- id: proxy-lists/keeps-input-schema
  title: A tool's input schema is listed unchanged
  fix: Treat a schema as opaque JSON.
  caught-by: [simplifies-schemas]
  steps:
    - back: {listed: tools/described, equals: [inputSchema]}

- id: proxy-lists/keeps-schema-numbers
  title: A large bound in a schema is listed unrounded
  fix: Keep descriptors as text, or parse numbers without going through a double.
  caught-by: [rounds-integers-in-lists]
  steps:
    - back: {listed: tools/bounded, keeps: [inputSchema.properties.serial.maximum]}

- id: proxy-lists/keeps-schema-references
  title: A schema's references are left as they are
  fix: Do not inline `$ref`, which makes a schema larger and cannot work for a recursive one.
  caught-by: [inlines-references]
  steps:
    - back: {listed: tools/referring, keeps: [inputSchema]}

- id: proxy-lists/keeps-output-schema
  title: A tool's output schema is listed unchanged
  fix: List each descriptor as it arrived, and change only its name.
  applies: {revisions: 2025-06-18..}
  caught-by: [drops-output-schema]
  steps:
    - back: {listed: tools/typed, equals: [outputSchema]}

- id: proxy-lists/keeps-annotations
  title: A tool's annotations are listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {revisions: 2025-03-26..}
  caught-by: [drops-tool-annotations]
  steps:
    - back: {listed: tools/described, keeps: [annotations]}

- id: proxy-lists/keeps-title
  title: A tool's title is listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {revisions: 2025-06-18..}
  caught-by: [drops-titles]
  steps:
    - back: {listed: tools/described}
      expect: {title: {$contains: A described tool}}

- id: proxy-lists/keeps-icons
  title: A tool's icons are listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {revisions: 2025-11-25..}
  caught-by: [drops-icons]
  steps:
    - back: {listed: tools/described, keeps: [icons]}

- id: proxy-lists/keeps-meta
  title: A tool's `_meta` is listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {revisions: 2025-06-18..}
  caught-by: [drops-meta-in-lists]
  steps:
    - back: {listed: tools/described, keeps: [_meta]}

- id: proxy-lists/keeps-unknown-fields
  title: Unknown members of a tool are listed
  fix: List each descriptor as it arrived, and change only its name.
  caught-by: [drops-unknown-tool-fields]
  steps:
    - back: {listed: tools/described, keeps: [x-vendor]}

- id: proxy-lists/keeps-prompt-arguments
  title: A prompt's arguments are listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {capability: prompts}
  caught-by: [drops-prompt-arguments]
  steps:
    - back: {listed: prompts/greet, keeps: [arguments]}

- id: proxy-lists/keeps-resource-fields
  title: A resource's type, size and annotations are listed
  fix: List each descriptor as it arrived, and change only its name.
  applies: {capability: resources}
  caught-by: [drops-resource-sizes]
  steps:
    - back: {listed: resources/note, keeps: [mimeType, size, annotations]}

- id: proxy-pages/list-ends
  title: Following the proxy's cursors leads to a last page
  fix: Forward the client's cursor, and include it in any cache key.
  caught-by: [drops-cursors, caches-lists-without-cursor]
  steps:
    - {front: {list: tools}, expect: {ends: true}}

- id: proxy-pages/every-tool
  title: The tools of every page are listed
  fix: Follow `nextCursor` to the last page, or forward it to the client.
  needs: [proxy-pages/list-ends]
  caught-by: [lists-one-page-of-tools]
  steps:
    - {front: {list: tools}, expect: &complete {missing: []}}

- id: proxy-pages/no-tool-twice
  title: No tool is listed twice
  fix: Start with an empty list each time you fetch the server's pages.
  needs: [proxy-pages/list-ends]
  caught-by: [repeats-tools]
  steps:
    - {front: {list: tools}, expect: {repeated: []}}

- id: proxy-pages/last-tool-is-callable
  title: A tool of the last page can be called
  fix: Build the routing table from every page.
  needs: [proxy-calls/round-trip, proxy-pages/every-tool]
  caught-by: [routes-only-the-first-page]
  steps:
    - {front: {call: last}, expect: {params: {name: last}}}

- id: proxy-pages/every-prompt
  title: The prompts of every page are listed
  fix: Follow `nextCursor` in every list, not only in tools/list.
  applies: {capability: prompts}
  needs: [proxy-pages/every-tool]
  caught-by: [lists-one-page-of-prompts]
  steps:
    - {front: {list: prompts}, expect: *complete}

- id: proxy-pages/every-resource
  title: The resources of every page are listed
  fix: Follow `nextCursor` in every list, not only in tools/list.
  applies: {capability: resources}
  needs: [proxy-pages/every-tool]
  caught-by: [lists-one-page-of-resources]
  steps:
    - {front: {list: resources}, expect: *complete}

- id: proxy-pages/every-template
  title: The templates of every page are listed
  fix: Follow `nextCursor` in every list, not only in tools/list.
  applies: {capability: resources}
  needs: [proxy-pages/every-tool]
  caught-by: [lists-one-page-of-templates]
  steps:
    - {front: {list: templates}, expect: *complete}

- id: proxy-names/valid-characters
  title: Renamed tools use only letters, digits, `_`, `-` and `.`
  fix: Join prefix and name with `_` or `__`, and not with a slash or a colon.
  caught-by: [joins-names-with-a-slash]
  steps:
    - {front: {list: tools}, expect: {names: {$each: {$regex: "^[A-Za-z0-9_.-]+$"}}}}

- id: proxy-names/fit-model-apis
  title: Renaming does not make a tool name longer than 64 characters
  fix: Shorten a name that its prefix makes too long, and add a hash to keep it unique.
  caught-by: [never-shortens-names]
  steps:
    - {front: {list: tools}, expect: {names: {$each: {$max-length: 64}}}}

- id: proxy-names/long-name-is-callable
  title: A tool with a long name can be called under the name that is listed
  fix: Keep a table that maps each listed name to the server's name.
  needs: [proxy-calls/round-trip]
  caught-by: [forgets-shortened-names]
  steps:
    - front: {call: &long reconcile_quarterly_stock_counts_with_the_suppliers_invoices}
      expect: {params: {name: *long}}

- id: proxy-names/twins-are-told-apart
  title: Tools with the same name on two servers are both listed, and each call reaches the right server
  fix: Prefix each tool with its server's name in the configuration.
  needs: [proxy-calls/round-trip]
  caught-by: [adds-no-prefix]
  steps:
    - {front: {call: relay, server: 2}, expect: {params: {name: relay}}}
    - back: {result: {content: [{type: text, text: from the second server}]}, keeps: [result.content]}
