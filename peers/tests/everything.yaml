title: A sum comes back, and a long operation reports each step
steps:
  - call: get-sum
    arguments: {a: 19, b: 23}
    expect: {text: {$contains: "42"}}
  - call: echo
    arguments: {message: "naïve 😀 \"quoted\"\nsecond line"}
    expect: {text: "Echo: naïve 😀 \"quoted\"\nsecond line"}
  - call: trigger-long-running-operation
    arguments: {duration: 0.3, steps: 3}
    expect: {progress: {$contains: {progress: 2, total: 3}}}
