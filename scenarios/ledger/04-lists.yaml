# Capabilities, the four lists, and their pages.

- id: features-are-declared
  level: must
  section: tools
  rule: A server that has tools, resources or prompts declares the capability, and one that declares `tools` answers tools/list.
  why: Hosts ask only for what is declared, and fail on a declared list that does not work.
  checks:
    - capabilities/tools-declared
    - capabilities/resources-declared
    - capabilities/prompts-declared
    - tools/list-is-answered

- id: declared-lists-are-served
  level: {2024-11-05: should, 2026-07-28: must}
  section: resources
  rule: A server that declares `resources` or `prompts` answers that list with a result, which may be empty. Before 2026-07-28 the specification does not forbid an error.
  why: Hosts ask for each declared list as they connect, and show its error to the user.
  checks: [resources/list-is-answered, prompts/list-is-answered]

- id: templates-are-listed
  level: should
  section: resources
  rule: A server with the resources capability answers resources/templates/list.
  why: Hosts ask for it whenever resources are declared, and show its error to the user.
  checks: [resources/templates-list-is-answered]

- id: only-declared-features-are-used
  level: {2024-11-05: should, 2025-06-18: must, 2026-07-28: should}
  section: operation
  rule: A server uses only the capabilities that it declared. 2026-07-28 has no such MUST, since each subscription has its own filter.
  why: A client that was not told of a feature has no handler for its messages.
  checks: [capabilities/list-changes-declared]

- id: cursor-is-a-string
  level: must
  section: pagination
  rule: "`nextCursor` is a string, and is left out on the last page."
  why: Strict clients discard a list whose cursor is null.
  checks: [pagination/cursor-is-a-string]

- id: pages-lead-to-the-end
  level: should
  section: pagination
  rule: Cursors are stable, and following them gives each item once and then ends.
  why: Clients follow cursors until a page has none, however long that takes.
  checks:
    - pagination/ends
    - pagination/own-cursor-is-accepted
    - pagination/pages-do-not-overlap
    - pagination/cursor-is-stable

- id: invalid-cursor-is-an-error
  level: should
  section: pagination
  rule: An invalid cursor returns the error -32602.
  why: A client with a stale cursor otherwise mistakes the first page for a later one.
  checks: [pagination/invalid-cursor, pagination/invalid-cursor-code]

- id: unpaged-lists-refuse-cursors
  level: advice
  section: pagination
  rule: A list that fits on one page refuses a cursor too. This is only advice, since such a list has issued no cursor that could become stale.
  why: A cursor from a proxy, or from an earlier release, otherwise gets the whole list again.
  checks: [pagination/cursor-on-unpaged-list]

- id: lists-do-not-depend-on-the-connection
  level: must
  section: tools
  revisions: modern
  rule: The tools, prompts and resources do not vary by connection, or as a side effect of other requests on it.
  why: Lists are cached, and shared between conversations.
  checks: [lists/same-on-each-connection, lists/same-after-requests]

- id: list-changes-are-announced
  level: should
  section: tools
  revisions: legacy
  rule: A server that declares `listChanged` sends a notification when that list changes.
  why: Hosts keep the old list until they are notified.
  checks: [lists/changes-are-announced]

- id: items-can-be-parsed
  level: advice
  section: schema
  rule: An item of a list stays within the limits of common JSON parsers, such as 128 levels of nesting.
  why: A client whose parser refuses one item loses the whole page.
  checks: [lists/items-are-readable]
