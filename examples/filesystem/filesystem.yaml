# yaml-language-server: $schema=../../docs/test.schema.json
#
# Tests for @modelcontextprotocol/server-filesystem. They write, so give the server a copy of `files`:
#   cp -r examples/filesystem/files /tmp/files
#   mcproof test examples/filesystem -- mcp-server-filesystem /tmp/files
setup:
  - call: list_allowed_directories
    expect: {text: {$regex: "^Allowed directories"}}

tests:
  - id: head
    title: "`head` gives the first lines of a file"
    tags: [read-only]
    table: heads.csv
    steps:
      - call: read_text_file
        arguments: {path: "${row.file}", head: "${row.lines}"}
        expect: {text: "${row.text}"}

  - id: tree
    tags: [read-only]
    steps:
      - call: directory_tree
        arguments: {path: .}
        expect:
          json: {$contains: {name: todo.txt, type: file}}
      - call: read_text_file
        arguments: {path: menu.txt}
        snapshot: menu

  - id: outside
    title: A path outside the allowed directories is refused
    tags: [read-only]
    steps:
      - call: read_text_file
        arguments: {path: "${folder}/heads.csv"}
        expect:
          result: {isError: true}
          text: {$contains: Access denied}

  - id: edit
    title: An edit changes one line and leaves the others
    steps:
      - call: read_text_file
        arguments: {path: todo.txt}
        capture: {original: /text}
      - call: edit_file
        arguments: {path: todo.txt, edits: [{oldText: milk, newText: bread}]}
        expect: {text: {$contains: +Buy bread}}
      - call: read_text_file
        arguments: {path: todo.txt}
        expect: {text: "Buy bread\nCall Ada\nWater the plants\n"}
    cleanup:
      - call: write_file
        arguments: {path: todo.txt, content: "${original}"}
