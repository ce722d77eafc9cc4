# Checks for a gateway in front of a fixture that exits when a request for input is declined.

- id: gateway/restarts-a-crashed-server
  title: A crash fails the call in flight, and the next call starts a new process
  fix: Reconnect on demand, and never resend a request that may have run.
  applies: {revisions: modern}
  connection: capable
  steps:
    - {call: ask-name, capture: {state: /result/requestState}}
    - call: ask-name
      params: {requestState: "${state}", inputResponses: {input-1: {action: decline}}}
      expect: {error: {code: -32603, message: {$contains: was not sent again}}}
    - {call: echo, arguments: {text: back}, expect: {result: {content: [{text: back}]}}}
