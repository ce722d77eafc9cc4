title: An entity is found until it is deleted
steps:
  - call: create_entities
    arguments: {entities: [{name: Lighthouse, entityType: building, observations: [Stands on a rock]}]}
  - call: search_nodes
    arguments: {query: rock}
    expect: {json: {entities: [{name: Lighthouse}]}}
  - call: delete_entities
    arguments: {entityNames: [Lighthouse]}
  - call: search_nodes
    arguments: {query: rock}
    expect: {json: {entities: {$length: 0}}}
