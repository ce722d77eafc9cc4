# What four real hosts did, at the versions that their profiles name.
#
# `tools` are merged into valid definitions, and `index` selects one of them. `outcomes` has an entry for each of gemini-cli,
# opencode, openai-agents and ai-sdk. An entry is `no-tools`, `no-tool`, `kept`, or the delivery of each part of `result`.

# Definitions.
- tools: [{inputSchema: {type: object, properties: {v: true}}}]
  outcomes: [no-tools, no-tools, kept, kept]
- tools: [{inputSchema: {}}]
  outcomes: [no-tools, no-tools, no-tools, kept]
- tools: [{description: null}]
  outcomes: [no-tools, no-tools, kept, no-tools]
- tools: [{inputSchema: {type: object, required: true}}]
  outcomes: [no-tools, no-tools, no-tools, kept]
- tools: [{annotations: {readOnlyHint: "yes"}}]
  outcomes: [no-tools, no-tools, kept, no-tools]
- tools: [{icons: [{}]}]
  outcomes: [no-tools, no-tools, no-tools, kept]
- tools: [{_meta: {ui: {resourceUri: "https://a"}}}]
  outcomes: [kept, kept, kept, no-tools]
- tools: [{outputSchema: {type: object, properties: {v: {pattern: "^(?P<key>a)$"}}}}]
  outcomes: [kept, no-tools, kept, kept]
- tools: [{outputSchema: {type: object, properties: {v: {exclusiveMinimum: true}}}}]
  outcomes: [kept, no-tools, kept, kept]
- tools: [{outputSchema: {type: object, properties: {v: true}}}]
  outcomes: [no-tools, kept, kept, kept]
- tools: [{outputSchema: {type: array}}]
  outcomes: [no-tools, kept, no-tools, kept]
- tools: [{inputSchema: {type: object, properties: {constructor: {type: string}}}}]
  outcomes: [no-tools, kept, kept, kept]
- tools: [{inputSchema: {type: object, properties: {__proto__: {type: string}}}}]
  outcomes: [kept, kept, kept, no-tools]
- tools: [{name: a.b}, {name: a_b}]
  index: 0
  outcomes: [kept, no-tool, kept, kept]
- tools: [{name: a}, {name: a}]
  index: 0
  outcomes: [no-tool, no-tool, no-tool, no-tool]

# A server that accepts only 2026-07-28.
- tools: [{inputSchema: {type: object, required: true}, outputSchema: {type: array}}]
  revision: 2026-07-28
  outcomes: [no-tools, no-tools, kept, kept]
- tools: [{inputSchema: {type: object, properties: {v: {type: object, x-mcp-header: A}}}}]
  revision: 2026-07-28
  outcomes: [no-tools, no-tools, no-tool, kept]

# The form of a result.
- result: {content: [{type: text, text: "[1,2]"}]}
  outcomes: [dropped, whole, whole, whole]
- result: {content: [{type: text, text: "42"}]}
  outcomes: [dropped, whole, whole, whole]
- result: {content: [&text {type: text, text: ok}], isError: null}
  outcomes: [dropped, dropped, dropped, dropped]
- result: {content: [*text], structuredContent: [1]}
  outcomes: [dropped dropped, dropped dropped, dropped dropped, whole dropped]
- result: {content: [{type: text, text: ok, annotations: {lastModified: "2026-01-01"}}]}
  outcomes: [dropped, dropped, whole, whole]
- result: {content: [{type: x}]}
  outcomes: [dropped, dropped, dropped, whole]
- result: {structuredContent: {v: a}}
  outcomes: [dropped, whole, dropped, whole]
- result: {content: [], structuredContent: {v: a}, isError: true}
  outcomes: [whole, dropped, dropped, whole]
- result: {content: [*text, {type: audio, data: QUJD, mimeType: audio/wav}], structuredContent: {v: a}, isError: true}
  outcomes: [whole whole whole, whole dropped dropped, whole whole dropped, whole whole dropped]
- result: {content: [{type: image, data: PHN2Zy8+, mimeType: image/svg+xml}]}
  outcomes: [whole, dropped, whole, whole]
- result: {content: [{type: resource, resource: {uri: "a://b", mimeType: video/mp4, blob: AAAA}}]}
  outcomes: [dropped, dropped, whole, whole]
- result: {content: [{type: resource, resource: {uri: "a://b", mimeType: application/pdf, blob: AAAA}}]}
  outcomes: [whole, whole, whole, whole]
- tools: [{execution: {taskSupport: required}}]
  result: {content: [*text]}
  outcomes: [dropped, dropped, whole, whole]

# Sizes. `repeat` repeats the text of the first block.
- result: {content: [&word {type: text, text: "word "}]}
  repeat: 24000
  outcomes: [truncated, truncated, whole, whole]
- result: {content: [*word], isError: true}
  repeat: 24000
  outcomes: [whole, whole, whole, whole]
- result: {content: [{type: text, text: "a "}, *text]}
  repeat: 25000
  outcomes: [whole whole, whole whole, whole whole, whole whole]

# Validation against the outputSchema.
- tools: [{outputSchema: {type: object}}]
  result: {content: [*text]}
  outcomes: [dropped, dropped, dropped, whole]
- tools: [{outputSchema: {type: object}}]
  result: {content: [{type: text, text: '{"v":1}'}]}
  outcomes: [whole, dropped, dropped, whole]
- tools: [{outputSchema: {type: object, properties: {v: {type: string, format: date-time}}}}]
  result: {content: [*text], structuredContent: {v: "2026-03-04T09:30:00"}}
  outcomes: [dropped dropped, dropped dropped, whole dropped, whole dropped]
- tools: [{outputSchema: {type: object, properties: {v: {type: string, format: date-time}}}}]
  result: {content: [*text], structuredContent: {v: "2026-03-04 09:30:00+0100"}}
  outcomes: [whole dropped, whole dropped, whole dropped, whole dropped]
- tools: [{outputSchema: {type: object, properties: {v: {multipleOf: 0.01}}}}]
  result: {content: [*text], structuredContent: {v: 19.99}}
  outcomes: [dropped dropped, dropped dropped, dropped dropped, whole dropped]
- tools: [{outputSchema: {type: object, properties: {v: {type: string, nullable: true}}}}]
  result: {content: [*text], structuredContent: {v: null}}
  outcomes: [whole dropped, whole dropped, dropped dropped, whole dropped]
- tools: [{outputSchema: {type: object, properties: {v: {type: string, pattern: '^\p{L}+$'}}}}]
  result: {content: [*text], structuredContent: {v: a}}
  outcomes: [whole dropped, whole dropped, dropped dropped, whole dropped]
- tools: [{outputSchema: {type: object, properties: {v: {items: [{type: object}]}}}}]
  result: {content: [*text], structuredContent: {v: []}}
  outcomes: [whole dropped, whole dropped, dropped dropped, whole dropped]
- tools: [&string-output {outputSchema: {type: object, properties: {v: {type: string}}}}]
  result: {content: [*text], structuredContent: {v: 1}, isError: true}
  outcomes: [dropped dropped, dropped dropped, whole dropped, whole dropped]

# One unresolved reference makes opencode ignore that outputSchema and the later ones, even one that is invalid.
- tools: &unresolved
    - *string-output
    - {outputSchema: {type: object, properties: {v: {$ref: "#/x"}}}}
    - *string-output
    - {outputSchema: {type: object, properties: {v: {pattern: "("}}}}
  index: 0
  result: &number {content: [*text], structuredContent: {v: 1}}
  outcomes: [dropped dropped, dropped dropped, dropped dropped, whole dropped]
- tools: *unresolved
  index: 1
  result: *number
  outcomes: [whole dropped, whole dropped, dropped dropped, whole dropped]
- tools: *unresolved
  index: 2
  result: *number
  outcomes: [dropped dropped, whole dropped, dropped dropped, whole dropped]
