# Checks for a gateway in front of the fixture, both on stdio, where the order of messages is deterministic.

- id: gateway/relays-changes
  title: Resource updates and list changes arrive
  fix: Subscribe at the server on the client's behalf.
  applies: {revisions: legacy}
  connection: own
  steps:
    - {request: resources/subscribe, params: {uri: "fixture://note"}}
    - call: save-note
      arguments: {text: new}
      expect:
        notifications:
          - {method: notifications/resources/updated, params: {uri: "fixture://note"}}
          - {method: notifications/tools/list_changed}
          - {method: notifications/prompts/list_changed}
          - {method: notifications/resources/list_changed}
