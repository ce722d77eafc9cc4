# yaml-language-server: $schema=../../docs/test.schema.json
#
# Tests for @modelcontextprotocol/server-memory. Give it a file of its own:
#   mcproof test examples/memory --env MEMORY_FILE_PATH=/tmp/memory.jsonl -- mcp-server-memory
setup:
  - call: create_entities
    arguments:
      entities:
        - {name: Ada, entityType: person, observations: [Published in 1843]}
        - {name: Charles, entityType: person, observations: [Designed engines]}
cleanup:
  - call: delete_entities
    arguments: {entityNames: [Ada, Charles]}

tests:
  - id: search
    table: {file: searches.csv, name: query}
    steps:
      - call: search_nodes
        arguments: {query: "${row.query}"}
        expect:
          json: {entities: {$length: "${row.matches}"}}

  - id: relate
    title: A relation shows in the graph
    steps:
      - call: search_nodes
        arguments: {query: engines}
        capture: {engineer: /json/entities/0/name}
      - call: create_relations
        arguments:
          relations: [{from: Ada, to: "${engineer}", relationType: wrote to}]
      - call: read_graph
        within: 5s
        snapshot: {name: graph, ignore: [/result/content]}

  - id: unknown-entity
    steps:
      - call: add_observations
        arguments: {observations: [{entityName: Grace, contents: [Found a moth]}]}
        expect:
          result: {isError: true}
          text: {$contains: not found}
