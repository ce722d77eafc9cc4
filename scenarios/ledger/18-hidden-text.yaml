# Text that a model reads, but that a user is unlikely to notice. Only a heuristic can check this, so it is advice.

- id: model-text-is-visible
  level: advice
  section: tool-security
  rule: A user who reads a server's names, descriptions and instructions sees everything that they tell the model.
  why: Hidden text is a common form of prompt injection, and a user cannot consent to an instruction without seeing it.
  checks: [host/invisible-characters, host/hidden-instructions]
