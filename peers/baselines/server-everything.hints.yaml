format: 1
tools:
  # By default it runs for ten seconds, which is past the timeout.
  trigger-long-running-operation: {arguments: {duration: 0.4, steps: 4}}
  # These only ask the client for something, though they are not marked read-only.
  trigger-elicitation-request: {safe: true}
  trigger-sampling-request: {safe: true}
