# Checks for a gateway in front of a fixture that adds a custom key to the _meta of one result.

- id: gateway/keeps-result-meta
  title: A result keeps its _meta, whatever the keys
  fix: Forward results unchanged.
  steps:
    - {request: prompts/get, params: {name: greeting}, expect: {result: {_meta: {"my key!": 1}}}}
