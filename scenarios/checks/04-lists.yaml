# Capabilities, the four lists, and their pages.

- id: capabilities/tools-declared
  title: Tools are listed only with the tools capability
  fix: Declare `tools` in the capabilities.
  caught-by: [hides-its-tools]
  watch: {of: [unoffered-list, list], where: {request: {method: tools/list}}, forbid: {label: unoffered-list, result: {tools: {$min-length: 1}}}}

- id: capabilities/resources-declared
  title: Resources are listed only with the resources capability
  fix: Declare `resources` in the capabilities.
  caught-by: [hides-its-resources]
  watch: {of: [unoffered-list, list], where: {request: {method: resources/list}}, forbid: {label: unoffered-list, result: {resources: {$min-length: 1}}}}

- id: capabilities/prompts-declared
  title: Prompts are listed only with the prompts capability
  fix: Declare `prompts` in the capabilities.
  caught-by: [hides-its-prompts]
  watch: {of: [unoffered-list, list], where: {request: {method: prompts/list}}, forbid: {label: unoffered-list, result: {prompts: {$min-length: 1}}}}

- id: tools/list-is-answered
  title: tools/list gets a result
  fix: Fix the cause that the error names. If the method is unknown, implement it or remove the capability.
  caught-by: [tools-list-is-unknown]
  applies: {capability: tools}
  watch: {of: [list, relist, other-list, capable-list], where: {request: {method: tools/list}, is-first-page: true}, must-answer: true, expect: {refused: false}}

- id: resources/list-is-answered
  title: resources/list gets a result
  fix: Implement resources/list, even if it is empty, or remove the capability.
  caught-by: [resources-list-is-unknown]
  applies: {capability: resources}
  watch: {of: [list, relist, other-list, capable-list], where: {request: {method: resources/list}, is-first-page: true}, must-answer: true, expect: {refused: false}}

- id: prompts/list-is-answered
  title: prompts/list gets a result
  fix: Implement prompts/list, or remove the capability.
  caught-by: [prompts-list-crashes]
  applies: {capability: prompts}
  watch: {of: [list, relist, other-list, capable-list], where: {request: {method: prompts/list}, is-first-page: true}, must-answer: true, expect: {refused: false}}

- id: resources/templates-list-is-answered
  title: resources/templates/list gets a result
  fix: Answer with an empty list if there are no templates.
  caught-by: [templates-list-is-unknown]
  applies: {capability: resources}
  needs: [resources/list-is-answered]
  watch: {of: [list], where: {request: {method: resources/templates/list}, is-first-page: true}, must-answer: true, expect: {refused: false}}

- id: capabilities/list-changes-declared
  title: list_changed is sent only with the listChanged flag
  fix: "Declare `listChanged: true` for that list."
  caught-by: [announces-undeclared-changes@legacy]
  watch:
    each: notice
    forbid:
      $any:
        - {method: notifications/tools/list_changed, server: {$not: {tools: {listChanged: true}}}}
        - {method: notifications/prompts/list_changed, server: {$not: {prompts: {listChanged: true}}}}
        - {method: notifications/resources/list_changed, server: {$not: {resources: {listChanged: true}}}}

- id: capabilities/unoffered-list-is-answered
  title: A list that is not declared is still answered
  fix: Answer it with -32601.
  caught-by: [exits-on-undeclared-list]
  watch: {of: [unoffered-list, unoffered-complete], must-answer: true, expect: {answered: true}}
  otherwise: the server declares every list

- id: lists/items-are-readable
  title: No item of a list is too deep or too large to parse
  fix: Flatten the schema, or move its repeated parts to `$defs`.
  caught-by: [schema-is-nested-deeply]
  rule: items-are-readable

- id: pagination/cursor-is-a-string
  title: Each nextCursor is a string
  fix: Leave `nextCursor` out on the last page; do not write it as null.
  caught-by: [last-cursor-is-null]
  shape: [Page.nextCursor]
  otherwise: no list has a second page

- id: pagination/ends
  title: Following the cursors reaches a last page
  fix: Leave `nextCursor` out on the last page; even an empty string is a cursor.
  caught-by: [ignores-the-cursor, last-cursor-is-empty]
  rule: pages-end

- id: pagination/own-cursor-is-accepted
  title: A cursor that the server returned is accepted
  fix: Decode cursors as they were encoded.
  caught-by: [refuses-its-own-cursor]
  watch: {of: [list], where: {is-first-page: false}, must-answer: true, expect: {refused: false}}
  otherwise: no list has a second page

- id: pagination/pages-do-not-overlap
  title: No item is on two pages
  fix: Start each page after the last item of the one before.
  caught-by: [pages-overlap]
  rule: pages-do-not-overlap

- id: pagination/cursor-is-stable
  title: The same cursor returns the same page
  fix: Put the position in the cursor, and keep no state for it.
  caught-by: [cursors-work-once]
  needs: [pagination/own-cursor-is-accepted]
  rule: cursor-is-stable
  otherwise: no list has a second page

- id: pagination/invalid-cursor
  title: An invalid cursor is refused
  fix: Return -32602 for a cursor that the server did not issue.
  caught-by: [accepts-any-cursor]
  watch: {of: [bad-cursor], must-answer: true, expect: {refused: true}}
  otherwise: no list has a second page

- id: pagination/invalid-cursor-code
  title: The error for an invalid cursor has the code -32602
  fix: Catch the decoding error, and answer with -32602.
  caught-by: [bad-cursor-is-internal-error]
  watch: {of: [bad-cursor, needless-cursor], at: error.code, expect: -32602}
  otherwise: the server refused no cursor

- id: pagination/cursor-on-unpaged-list
  title: A list with one page refuses a cursor
  fix: Answer any cursor with -32602.
  caught-by: [unpaged-list-ignores-cursor]
  watch: {of: [needless-cursor], must-answer: true, expect: {refused: true}}
  otherwise: every list has a second page

- id: lists/same-on-each-connection
  title: Each connection gets the same lists
  fix: Base the lists only on the credential, and not on the connection.
  caught-by: [lists-vary-by-connection]
  rule: same-on-each-connection

- id: lists/same-after-requests
  title: Other requests do not change the lists
  fix: Do not add or remove items as a side effect of a call.
  caught-by: [lists-grow-with-use]
  rule: same-after-requests

- id: lists/changes-are-announced
  title: Each change of a list is announced
  fix: Send the list_changed notification, or remove the flag.
  caught-by: [changes-silently@2025-03-26..]
  rule: changes-are-announced
  otherwise: the server does not declare `listChanged`, or has no stream for notifications
