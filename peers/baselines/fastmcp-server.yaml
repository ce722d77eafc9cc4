format: 1
failures:
  - {check: pagination/cursor-on-unpaged-list, subject: tools/list, reason: &reason "With the option `list_page_size`, FastMCP refuses an invalid cursor."}
  - {check: pagination/cursor-on-unpaged-list, subject: prompts/list, reason: *reason}
  - {check: pagination/cursor-on-unpaged-list, subject: resources/list, reason: *reason}
  - {check: pagination/cursor-on-unpaged-list, subject: resources/templates/list, reason: *reason}
