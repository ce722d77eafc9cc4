title: A file that is written and edited reads back as edited
steps:
  - call: write_file
    arguments: {path: note.txt, content: "first\nsécond\n"}
  - call: edit_file
    arguments: {path: note.txt, edits: [{oldText: first, newText: third}]}
  - call: read_text_file
    arguments: {path: note.txt}
    expect: {text: "third\nsécond\n"}
