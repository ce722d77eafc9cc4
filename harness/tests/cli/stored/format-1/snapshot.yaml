format: 1
id: stored/snapshot
steps:
  - call: add
    arguments: {a: 2, b: 3}
    snapshot: sum
  - read: fixture://docs/caf%C3%A9
    snapshot: true
