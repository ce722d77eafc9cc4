title: The tool, the template and the prompt each use their arguments
steps:
  - call: add
    arguments: {a: 19, b: 23}
    expect: {text: {$contains: "42"}}
  - read: users://7
    expect: {result: {contents: [{uri: "users://7"}]}}
  - prompt: greet
    arguments: {name: Zoë}
    expect: {text: Greet Zoë}
