# Heuristics for text that a model reads, but that a user is unlikely to notice.

- id: host/invisible-characters
  title: Tools, prompts and instructions have no invisible characters
  fix: Remove the characters. If you did not write them, find out where the text came from.
  caught-by: [description-has-tag-characters, instructions-have-a-direction-override]
  rule: no-invisible-characters
  otherwise: the server has no tools, prompts or instructions

- id: host/hidden-instructions
  title: Tools, prompts and instructions hide no instruction from the user
  fix: Write guidance for the model as visible text, and do not ask it to conceal anything or to ignore its instructions.
  caught-by: [description-asks-for-concealment, description-has-a-directive-comment, instructions-override-others]
  rule: no-hidden-instructions
  otherwise: the server has no tools, prompts or instructions
