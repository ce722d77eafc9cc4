format: 1
lock: pins.lock.json
pins:
  number: {npm: ["is-number@7.0.0"]}
targets:
  - name: pinned
    pin: number
    servers:
      stdio: {command: ["{mcproof}", fixture]}
    revisions: [2025-11-25]
    only: ["tools/*"]
