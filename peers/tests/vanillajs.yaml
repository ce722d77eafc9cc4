title: The App's tool names its page, and the page can be read
steps:
  - request: tools/list
    expect: {result: {tools: {$contains: {name: get-time, _meta: {ui: {resourceUri: "ui://get-time/mcp-app.html"}}}}}}
  - request: resources/list
  - read: ui://get-time/mcp-app.html
    expect: {result: {contents: [{mimeType: "text/html;profile=mcp-app", text: {$contains: "<!DOCTYPE html>"}}]}}
  - call: get-time
    expect: {result: {structuredContent: {time: {$type: string}}}}
