format: 1
tools:
  echo: {arguments: {text: stored}}
  save-note: {safe: false}
prompts:
  review: {arguments: {code: "1 + 1", language: rust}}
resources: ["fixture://users/42"]
