# Client to server: tool calls, their arguments and their ids.

- id: proxy-lifecycle/requested-revision
  title: The proxy supports the revision that --revision requests
  fix: Add the revision to the proxy, or remove it from --revision.
  caught-by: [declines-the-stateless-era]
  rule: requested-revision

- id: proxy-calls/round-trip
  title: A call reaches the server, and its result comes back
  fix: Forward tools/call with the server's name for the tool, and respond with the client's id.
  caught-by: [replaces-results]
  steps:
    - {front: {call: relay}, expect: {params: {name: relay}}}
    - back: {result: {content: [{type: text, text: "${mark}"}]}, keeps: [result.content]}

- id: proxy-calls/runs-once
  title: The server receives each call once
  fix: Resend a request only if the server certainly did not run it.
  needs: &base [proxy-calls/round-trip]
  caught-by: [sends-calls-twice]
  steps:
    - front: {call: relay, arguments: {order: "${mark}"}}
    - back: &ok {result: {content: [{type: text, text: ok}]}}
    - {back: {do: count-arrivals}, expect: {arrivals: 1}}

- id: proxy-calls/keeps-arguments
  title: Arguments arrive as they were sent
  fix: Forward `arguments` unchanged, without decoding it into types.
  needs: *base
  caught-by: [flattens-arguments]
  steps:
    - front:
        call: relay
        arguments: {text: "007", flag: true, count: 3, list: [1, two, [3.5]], nested: {deep: {deeper: {key: value}}}, json: '{"a": 1}'}
        equals: &arguments [params.arguments]

- id: proxy-calls/keeps-empty-values
  title: Null, false, zero and empty arguments arrive
  fix: Turn off the serializer's omission of null and default values.
  needs: &plain [proxy-calls/keeps-arguments]
  caught-by: [drops-null-arguments]
  steps:
    - front: {call: relay, arguments: {nothing: null, flag: false, zero: 0, text: "", list: [], object: {}}, equals: *arguments}

- id: proxy-calls/keeps-large-integers
  title: Integers above 2^53 reach the server unrounded
  fix: Keep the payload as text, or parse numbers without going through a double.
  needs: *plain
  caught-by: [rounds-integers-in-calls]
  steps:
    - front: {call: relay, arguments: {serial: {$raw: "9007199254740993"}, debt: {$raw: "-9223372036854775807"}}, equals: *arguments}

- id: proxy-calls/keeps-long-decimals
  title: Decimals with more digits than a double holds reach the server unrounded
  fix: Keep the payload as text, or parse numbers as decimals.
  needs: *plain
  caught-by: [rounds-decimals-in-calls]
  steps:
    - front: {call: relay, arguments: {amount: {$raw: "1234567890.123456789012"}}, equals: *arguments}

- id: proxy-calls/keeps-unicode
  title: Every character of an argument arrives
  fix: Read and write UTF-8, and do not normalize or trim text.
  needs: *plain
  caught-by: [garbles-text-in-calls]
  steps:
    - front: {call: relay, arguments: {text: " é e\u0301 漢字 😀 \u2028 \t\r\n \\ \" <&> ", ключ: 1}, equals: *arguments}

- id: proxy-calls/keeps-meta
  title: The caller's custom `_meta` keys arrive
  fix: Copy `_meta`, and rewrite only the progress token and the keys that the protocol reserves.
  needs: *base
  caught-by: [drops-meta-in-calls]
  steps:
    - front: {call: relay, params: {_meta: {example.com/tenant: {id: 7, region: north}}}, keeps: [params._meta.example.com/tenant]}

- id: proxy-calls/keeps-unknown-fields
  title: Unknown members of `params` arrive
  fix: Edit the request in place, instead of building a new one from known fields.
  needs: *base
  caught-by: [drops-unknown-params]
  steps:
    - front: {call: relay, params: {x-vendor: {lane: fast}}, keeps: [params.x-vendor]}

- id: proxy-calls/keeps-spelling
  title: Arguments keep their exact JSON text
  fix: Forward the received bytes, without parsing and reserializing them.
  needs: *plain
  caught-by: [respells-calls]
  steps:
    - front: {call: relay, arguments: {$raw: '{"price":1.10,"ratio":1.0,"mass":1e3,"b":"\u00e9","10":1,"2":2}'}, spells: *arguments}

- id: proxy-calls/large-request
  title: A request of 1 MB arrives complete
  fix: Raise the limit of the line reader or body parser, which is often 64 or 100 KiB.
  needs: *plain
  caught-by: [limits-requests]
  steps:
    - front: {call: relay, arguments: {text: {$repeat: [0123456789abcdef, 62500]}}, equals: *arguments}

- id: proxy-calls/split-request
  title: A request split across reads inside a multibyte character is reassembled
  fix: Buffer bytes up to the line feed, and only then decode them.
  applies: {transports: [stdio]}
  needs: [proxy-calls/keeps-unicode]
  caught-by: [decodes-each-read-of-the-client]
  steps:
    - front: {call: relay, arguments: {text: "one 漢 two 😀 three"}, split: true, equals: *arguments}

- id: proxy-ids/keeps-string-ids
  title: A response keeps a client's id that is a string of digits
  fix: Store the client's id unchanged, and restore it in the response.
  needs: *base
  caught-by: [turns-ids-into-numbers]
  steps:
    - front: {call: relay, id: "4711"}
    - {back: *ok, expect: {id: "4711"}}

- id: proxy-ids/calls-overlap
  title: A second call is forwarded while the first is pending
  fix: Do not wait for a response before you read the next request.
  needs: *base
  caught-by: [takes-one-call-at-a-time]
  steps:
    - front: {call: relay, as: first}
    - {front: {call: relay, as: second}, expect: {params: {name: relay}}}

- id: proxy-ids/answers-out-of-order
  title: Two calls answered out of order each get their own result
  fix: Match responses to requests by id, and not by order.
  needs: [proxy-ids/calls-overlap]
  caught-by: [matches-by-order]
  steps:
    - front: {call: relay, as: first}
    - front: {call: relay, as: second}
    - back: {result: {content: [{type: text, text: for the second}]}, of: second, keeps: [result.content]}
    - back: {result: {content: [{type: text, text: for the first}]}, of: first, keeps: [result.content]}

- id: proxy-ids/two-clients-one-id
  title: Two clients that use the same id each get their own result
  fix: Give each forwarded request a new id, or give each client a separate connection.
  applies: {transports: [streamable-http, sse]}
  needs: [proxy-ids/answers-out-of-order]
  caught-by: [routes-by-bare-id]
  steps:
    - front: {call: relay, id: 7001, as: first}
    - {front: {call: relay, id: 7001, as: second, client: 2}, expect: {params: {name: relay}}}
    - back: {result: {content: [{type: text, text: for the first client}]}, of: first, keeps: [result.content]}
    - back: {result: {content: [{type: text, text: for the second client}]}, of: second, keeps: [result.content]}
