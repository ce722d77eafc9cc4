format: 1
id: opencode
name: opencode
version: 1.19.6
revision: 2025-11-25
launch: ../launch/opencode.yaml

names:
  prefix: "{server}_"
  replace: {regex: "[^A-Za-z0-9_-]", with: _, utf-16: true}

client:
  rereads-without-output-schemas:
    unless-root:
      type: object
      required: [type]
      properties:
        type: {const: object}
        properties: {type: object, additionalProperties: {type: [object, array]}}
        required: {type: array, items: {type: string}}

rules:
  - cause: unsupported-protocol
    when: {revision-not-in: [2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25]}
    effect: drops-list
    reason: Connects only to a server that accepts `initialize`.
    evidence: run
  - cause: slow-start
    when: {startup-over: 30s}
    effect: drops-list
    reason: Waits 30 s for a server to start.
    evidence: run

  # The list.
  - cause: too-many-tools
    when: {pages-over: 1000}
    effect: drops-list
    reason: Drops every tool if the list has over 1,000 pages.
    evidence: run
  - include: typescript-sdk-tools
  - include: typescript-sdk-compilation
  - cause: name-collision
    when: {name-collision: {keeps: last}}
    effect: dropped
    reason: Keeps only the last of the tools that have the same name after it renames them.
    evidence: run

  # What the model receives for a tool.
  - cause: name-characters
    when: renamed
    effect: altered
    reason: Replaces each character of a name but letters, digits, `_` and `-` with `_`.
    evidence: run
  - cause: property-name
    when: {member: {at: /inputSchema/properties/__proto__, matches: {$absent: false}}}
    effect: altered
    edit: remove
    reason: Removes a top-level property named `__proto__`.
    evidence: run
  - cause: host-addition
    when: {member: {at: /description, matches: {$absent: true}}}
    effect: altered
    silent: true
    edit: {replace: ""}
    reason: Sends an empty description for a tool that has none.
    evidence: run
  - include: closed-root

  # Results.
  - cause: slow-call
    when: {call-over: 60s}
    effect: dropped
    reason: Waits 60 s for a result, unless the server reports progress.
    evidence: run
  - include: typescript-sdk-results
  - cause: structured-content
    when: structured-content
    given-result: {$any: [{content: {$min-length: 1}}, {isError: true}]}
    effect: dropped
    reason: Shows the model `structuredContent` only if a successful result has no content block.
    evidence: run
  - cause: block-type
    when: {block: {type: {$not: text}}}
    given-result: {isError: true}
    effect: dropped
    reason: Shows the model only the text blocks of an error result.
    evidence: run
  - cause: block-type
    when: {block: {type: {$any: [audio, resource_link]}}}
    effect: dropped
    reason: Drops audio and resource links.
    evidence: run
  - cause: block-type
    when:
      block:
        type: resource
        resource:
          text: {$absent: true}
          mimeType: {$not: {$any: [application/pdf, image/gif, image/jpeg, image/png, image/webp]}}
    effect: dropped
    reason: Replaces a binary resource with a notice, unless it is a PDF, GIF, JPEG, PNG or WebP file.
    evidence: run
  - cause: block-type
    when:
      block:
        $any:
          # These are the signatures of PNG, JPEG, GIF, WebP, BMP and TIFF, in base64.
          - {type: image, data: &undecodable {$not: {$regex: "^(iVBORw0KGg|/9j/|R0lGOD|UklGR|Qk|SUkq|TU0A)"}}}
          - {type: resource, resource: {text: {$absent: true}, mimeType: {$regex: ^image/}, blob: *undecodable}}
    effect: dropped
    reason: Replaces an image that it cannot decode, such as SVG, with a notice.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 51200, unit: bytes, overflow: saved-to-file}}
    given-result: &success {isError: {$not: true}}
    effect: altered
    reason: Saves a result of over 50 KiB to a file, and shows the model its first lines.
    evidence: run
  - cause: large-result
    when: {result-over: {max: 2000, unit: lines, overflow: saved-to-file}}
    given-result: *success
    effect: altered
    reason: Saves a result of over 2,000 lines to a file, and shows the model its first lines.
    evidence: run
