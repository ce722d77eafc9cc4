format: 1
fingerprints: fingerprints.json
targets:
  - name: stored
    servers:
      stdio: {command: ["{mcproof}", fixture]}
    revisions: [2025-11-25]
    only: ["tools/*"]
