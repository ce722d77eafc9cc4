# Server to client: results and errors.

- id: proxy-results/keeps-every-block
  title: Content blocks come back separate and in order
  fix: Do not join text blocks, and do not drop those after the first.
  needs: &base [proxy-calls/round-trip]
  caught-by: [keeps-only-the-first-block]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: one}, {type: text, text: ""}, {type: text, text: three}]}
        keeps: [result.content]

- id: proxy-results/keeps-unicode
  title: Every character of a text comes back
  fix: Read and write UTF-8, and do not normalize or trim text.
  needs: *base
  caught-by: [garbles-text-in-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: " é e\u0301 漢字 😀 \u2028 \t\r\n\n data: \\ \" <&> "}]}
        keeps: [result.content]

- id: proxy-results/keeps-json-in-text
  title: Text that contains JSON comes back unchanged
  fix: Treat text as opaque, and do not parse it.
  needs: *base
  caught-by: [rewrites-json-in-text]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: '{ "price": 1.10,  "serial": 9007199254740993 }'}]}
        keeps: [result.content]

- id: proxy-results/keeps-images
  title: An image comes back
  fix: Forward content blocks unchanged, whatever their type.
  needs: *base
  caught-by: [drops-image-type]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: image, data: "iVBORw0KGgr7/+8=", mimeType: image/png}]}
        keeps: [result.content]

- id: proxy-results/keeps-audio
  title: Audio comes back
  fix: Forward content blocks unchanged, whatever their type.
  applies: {revisions: 2025-03-26..}
  needs: *base
  caught-by: [turns-audio-into-text]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: audio, data: "UklGRvv/7w==", mimeType: audio/wav}]}
        keeps: [result.content]

- id: proxy-results/keeps-embedded-resources
  title: Embedded resources come back, as text and as bytes
  fix: Forward content blocks unchanged, whatever their type.
  needs: *base
  caught-by: [drops-embedded-blobs]
  steps:
    - front: {call: relay}
    - back:
        result:
          content:
            - {type: resource, resource: {uri: "https://example.com/a.txt", mimeType: text/plain, text: plain}}
            - {type: resource, resource: {uri: "https://example.com/b.bin", mimeType: application/octet-stream, blob: "AAH7/w=="}}
        keeps: [result.content]

- id: proxy-results/keeps-resource-links
  title: A resource link comes back
  fix: Forward content blocks unchanged, whatever their type.
  applies: {revisions: 2025-06-18..}
  needs: *base
  caught-by: [turns-links-into-text]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: resource_link, uri: "https://example.com/c.pdf", name: c, mimeType: application/pdf, size: 9}]}
        keeps: [result.content]

- id: proxy-results/keeps-unknown-content
  title: A content block of an unknown type comes back
  fix: Forward content blocks unchanged, whatever their type. Do not validate them.
  needs: *base
  caught-by: [refuses-unknown-content]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: x-hologram, frames: [1, 2]}]}
        keeps: [result.content]

- id: proxy-results/keeps-annotations
  title: A block's annotations come back
  fix: Forward content blocks unchanged, whatever their type.
  needs: *base
  caught-by: [drops-block-annotations]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok, annotations: {audience: [user], priority: 0.25}}]}
        keeps: [result.content]

- id: proxy-results/keeps-block-meta
  title: A block's `_meta` comes back
  fix: Forward content blocks unchanged, whatever their type.
  applies: {revisions: 2025-06-18..}
  needs: *base
  caught-by: [drops-block-meta]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok, _meta: {example.com/source: cache}}]}
        keeps: [result.content]

- id: proxy-results/keeps-is-error
  title: A tool's failure comes back as a result with `isError`
  fix: Return the result as it is. Do not raise it as an exception and catch it again.
  needs: *base
  caught-by: [drops-is-error]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: The shelf is locked.}], isError: true}
        keeps: [result.isError, result.content]

- id: proxy-results/keeps-structured-content
  title: Structured content comes back
  fix: Return the whole result, and not only `content` and `isError`.
  applies: {revisions: 2025-06-18..}
  needs: *base
  caught-by: [drops-structured-content]
  steps:
    - front: {call: typed}
    - back:
        result: {content: [{type: text, text: '{"count":2,"tags":["a"]}'}], structuredContent: {count: 2, tags: [a]}}
        equals: [result.structuredContent]

- id: proxy-results/keeps-empty-values
  title: Null, false, zero and empty values come back
  fix: Turn off the serializer's omission of null and default values.
  applies: {revisions: 2025-06-18..}
  needs: &structured [proxy-results/keeps-structured-content]
  caught-by: [drops-nulls-in-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], structuredContent: {nothing: null, flag: false, zero: 0, text: "", list: [], object: {}}}
        equals: [result.structuredContent]

- id: proxy-results/keeps-large-integers
  title: Integers above 2^53 come back unrounded
  fix: Keep the payload as text, or parse numbers without going through a double.
  applies: {revisions: 2025-06-18..}
  needs: *structured
  caught-by: [rounds-integers-in-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], structuredContent: {serial: {$raw: "9007199254740993"}}}
        equals: [result.structuredContent]

- id: proxy-results/keeps-long-decimals
  title: Decimals with more digits than a double holds come back unrounded
  fix: Keep the payload as text, or parse numbers as decimals.
  applies: {revisions: 2025-06-18..}
  needs: *structured
  caught-by: [rounds-decimals-in-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], structuredContent: {amount: {$raw: "1234567890.123456789012"}}}
        equals: [result.structuredContent]

- id: proxy-results/keeps-number-spelling
  title: Numbers come back as they were written
  fix: Forward the received bytes, without parsing and reserializing them.
  applies: {revisions: 2025-06-18..}
  needs: *structured
  caught-by: [respells-numbers]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], structuredContent: {$raw: '{"mass":1e3,"price":1.10,"ratio":1.0}'}}
        spells: [result.structuredContent]

- id: proxy-results/keeps-key-order
  title: Object members come back in their original order
  fix: Forward the received bytes, or use a map that preserves insertion order.
  applies: {revisions: 2025-06-18..}
  needs: *structured
  caught-by: [sorts-keys]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], structuredContent: {$raw: '{"zebra":1,"apple":2,"10":3,"2":4}'}}
        spells: [result.structuredContent]

- id: proxy-results/keeps-meta
  title: A result's `_meta` comes back
  fix: Copy `_meta`, and rewrite only the keys that the protocol reserves.
  needs: *base
  caught-by: [drops-meta-in-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}], _meta: {example.com/cost: {credits: 3}}}
        keeps: [result._meta.example.com/cost]

- id: proxy-results/keeps-unknown-fields
  title: Unknown members of a result come back
  fix: Edit the result in place, and do not decode it into fixed types.
  needs: *base
  caught-by: [drops-unknown-fields]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok, x-language: en}], x-vendor: {lane: fast}}
        keeps: [result.x-vendor, result.content]

- id: proxy-results/adds-no-nulls
  title: Members that the server omitted do not come back as null
  fix: Have the serializer skip unset members.
  needs: *base
  caught-by: [adds-nulls]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: ok}]}
      expect:
        result:
          content: [{annotations: &not-null {$not: null}, _meta: *not-null}]
          structuredContent: *not-null
          isError: *not-null
          _meta: *not-null

- id: proxy-results/large-result
  title: A result of 1 MB comes back complete
  fix: Raise the limit of the line reader, which is often 64 KiB.
  needs: *base
  caught-by: [limits-results]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: {$repeat: [0123456789abcdef, 62500]}}]}
        keeps: [result.content]

- id: proxy-results/split-result
  title: A result split across reads inside a multibyte character is reassembled
  fix: Buffer bytes up to the end of the message, and only then decode them.
  needs: [proxy-results/keeps-unicode]
  caught-by: [decodes-each-read-of-the-server]
  steps:
    - front: {call: relay}
    - back:
        result: {content: [{type: text, text: "one 漢 two 😀 three"}]}
        split: true
        keeps: [result.content]

- id: proxy-errors/stays-an-error
  title: A protocol error comes back as a protocol error
  fix: Relay the server's `error` member, and do not turn it into a result.
  needs: *base
  caught-by: [turns-errors-into-results]
  steps:
    - front: {call: relay}
    - back:
        error: {code: 4242, message: The shelf is locked.}
      expect: {error: {$type: object}}

- id: proxy-errors/keeps-code
  title: An error keeps its code
  fix: Relay the server's `error` member, and do not wrap it in one of your own.
  needs: &error [proxy-errors/stays-an-error]
  caught-by: [replaces-error-codes]
  steps:
    - front: {call: relay}
    - back:
        error: {code: 4242, message: The shelf is locked.}
        keeps: [error.code]

- id: proxy-errors/keeps-message
  title: An error's message still contains the server's message
  fix: Relay the server's message. A prefix is allowed.
  needs: *error
  caught-by: [replaces-error-messages]
  steps:
    - front: {call: relay}
    - back:
        error: {code: 4242, message: The shelf is locked.}
      expect: {error: {message: {$contains: The shelf is locked.}}}

- id: proxy-errors/keeps-data
  title: An error keeps its `data`
  fix: Relay the server's complete `error` member.
  needs: *error
  caught-by: [drops-error-data]
  steps:
    - front: {call: relay}
    - back:
        error: {code: 4242, message: The shelf is locked., data: {retryAfter: 30, shelves: [B12]}}
        keeps: [error.data]
