# A host that gives the root of each inputSchema `properties`, and sets its `additionalProperties` to false.

- cause: host-addition
  when: {member: {at: /inputSchema/properties, matches: {$absent: true}}}
  effect: altered
  silent: true
  edit: {replace: {}}
  reason: Adds `properties` to an inputSchema that has none.
  evidence: run
- cause: open-object
  when: {member: {at: /inputSchema/additionalProperties, matches: {$absent: false, $not: false}}}
  effect: altered
  edit: {replace: false}
  reason: Sets `additionalProperties` at the root to false, so the model can pass only the declared properties.
  evidence: run
- cause: open-object
  when:
    schema:
      scope: root
      keywords: [patternProperties, allOf, anyOf, oneOf, $ref]
      matches: {additionalProperties: {$absent: true}}
  effect: altered
  reason: Sets `additionalProperties` at the root to false, which forbids each property that is not in the root's `properties`.
  evidence: run
- cause: host-addition
  when: {member: {at: /inputSchema/additionalProperties, matches: {$absent: true}}}
  effect: altered
  silent: true
  edit: {replace: false}
  reason: Adds `additionalProperties` with the value false to the root.
  evidence: run
