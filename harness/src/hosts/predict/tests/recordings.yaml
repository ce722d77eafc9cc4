# What Claude Code 2.1.361, Codex 0.183.0 and Copilot CLI 1.0.102 sent to a mock model API, for servers on stdio.
# Change an outcome only to what a real host does. Each list of outcomes has these three hosts in this order.

# Each tool has the description "Text.". `shown` is the description and the inputSchema, or null for a dropped tool.
definitions:
  # Zod
  - schema: {"type": "object", "properties": {"to": {"type": "string", "description": "Recipient.", "format": "email"}, "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 3}, "mode": {"type": "string", "const": "fast"}, "data": {"description": "Anything."}}, "required": ["to"], "additionalProperties": false, "$schema": "http://json-schema.org/draft-07/schema#"}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"to": {"type": "string", "description": "Recipient.", "format": "email"}, "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 3}, "mode": {"type": "string", "const": "fast"}, "data": {"description": "Anything."}}, "required": ["to"], "additionalProperties": false, "$schema": "http://json-schema.org/draft-07/schema#"}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"count": {"type": "integer"}, "data": {}, "mode": {"type": "string", "enum": ["fast"]}, "to": {"type": "string", "description": "Recipient."}}, "required": ["to"], "additionalProperties": false}}
      - {"description": "Text.", "inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "additionalProperties": false, "properties": {"count": {"default": 3, "type": "integer", "description": "{minimum: 1, maximum: 9}"}, "data": {"description": "Anything."}, "mode": {"const": "fast", "type": "string"}, "to": {"description": "Recipient.\n\n{format: \"email\"}", "type": "string"}}, "required": ["to"], "type": "object"}}
  # Pydantic
  - schema: {"type": "object", "properties": {"owner": {"anyOf": [{"$ref": "#/$defs/Owner"}, {"type": "null"}], "default": null}, "point": {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "integer"}], "minItems": 2, "maxItems": 2, "title": "Point"}, "labels": {"type": "object", "additionalProperties": true}}, "title": "Arguments", "$defs": {"Owner": {"type": "object", "properties": {"id": {"type": "string", "pattern": "^\\d+$", "title": "Id"}}}, "Unused": {"type": "string"}}}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"owner": {"anyOf": [{"$ref": "#/$defs/Owner"}, {"type": "null"}], "default": null}, "point": {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "integer"}], "minItems": 2, "maxItems": 2, "title": "Point"}, "labels": {"type": "object", "additionalProperties": true}}, "title": "Arguments", "$defs": {"Owner": {"type": "object", "properties": {"id": {"type": "string", "pattern": "^\\d+$", "title": "Id"}}}, "Unused": {"type": "string"}}}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"labels": {"type": "object", "properties": {}, "additionalProperties": true}, "owner": {"anyOf": [{"$ref": "#/$defs/Owner"}, {"type": "null"}]}, "point": {"type": "array", "items": {"type": "string"}, "minItems": 2}}, "$defs": {"Owner": {"type": "object", "properties": {"id": {"type": "string"}}}}}}
      - {"description": "Text.", "inputSchema": {"$defs": {"Owner": {"properties": {"id": {"title": "Id", "type": "string", "description": "{pattern: \"^\\\\d+$\"}"}}, "type": "object"}, "Unused": {"type": "string"}}, "properties": {"labels": {"additionalProperties": true, "type": "object"}, "owner": {"anyOf": [{"$ref": "#/$defs/Owner"}, {"type": "null"}], "default": null}, "point": {"prefixItems": [{"type": "integer"}, {"type": "integer"}], "title": "Point", "type": "array", "items": {}, "description": "{minItems: 2, maxItems: 2}"}}, "title": "Arguments", "type": "object"}}
  # schemars
  - schema: {"type": "object", "properties": {"limit": {"type": ["integer", "null"], "format": "uint32", "minimum": 0}, "value": true}, "title": "Request", "$schema": "https://json-schema.org/draft/2020-12/schema"}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"limit": {"type": ["integer", "null"], "format": "uint32", "minimum": 0}, "value": true}, "title": "Request", "$schema": "https://json-schema.org/draft/2020-12/schema"}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"limit": {"type": ["integer", "null"]}, "value": {"type": "string"}}}}
      - {"description": "Text.", "inputSchema": {"$schema": "https://json-schema.org/draft/2020-12/schema", "properties": {"limit": {"type": ["integer", "null"], "description": "{format: \"uint32\", minimum: 0}"}, "value": {}}, "title": "Request", "type": "object"}}
  # Go
  - schema: {"type": "object", "properties": {"tags": {"type": ["null", "array"], "items": {"type": "string"}}, "options": {"type": "object", "additionalProperties": false}}, "required": null}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"tags": {"type": ["null", "array"], "items": {"type": "string"}}, "options": {"type": "object", "additionalProperties": false}}}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"options": {"type": "object", "properties": {}, "additionalProperties": false}, "tags": {"type": ["null", "array"], "items": {"type": "string"}}}}}
      - {"description": "Text.", "inputSchema": {"properties": {"options": {"additionalProperties": false, "type": "object"}, "tags": {"items": {"type": "string"}, "type": ["null", "array"]}}, "required": null, "type": "object"}}
  # No parameters
  - schema: {"type": "object"}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object"}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {}}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {}}}
  # Subschemas with no type
  - schema: {"type": "object", "properties": {"a": {"const": 5}, "b": {"minimum": 1}, "c": {"required": ["x"]}, "d": {"type": ["array"]}, "e": false}}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"a": {"const": 5}, "b": {"minimum": 1}, "c": {"required": ["x"]}, "d": {"type": ["array"]}, "e": false}}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"a": {"type": "string", "enum": [5]}, "b": {"type": "number"}, "c": {"type": "object", "properties": {}, "required": ["x"]}, "d": {"type": "array", "items": {"type": "string"}}, "e": {"type": "string"}}}}
      - {"description": "Text.", "inputSchema": {"properties": {"a": {"const": 5}, "b": {"description": "{minimum: 1}"}, "c": {"required": ["x"]}, "d": {"type": ["array"]}, "e": {"description": "{schema: false}"}}, "type": "object"}}
  # A draft-07 tuple
  - schema: {"type": "object", "properties": {"pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}}, "$schema": "http://json-schema.org/draft-07/schema#"}
    shown:
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}}, "$schema": "http://json-schema.org/draft-07/schema#"}}
      - null
      - {"description": "Text.", "inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"pair": {"items": {"anyOf": [{"type": "string"}, {"type": "integer"}]}, "type": "array"}}, "type": "object"}}
  # oneOf at the root
  - schema: {"type": "object", "oneOf": [{"type": "object", "properties": {"kind": {"type": "string", "const": "a"}, "x": {"type": "string", "minLength": 1}}, "required": ["kind", "x"], "additionalProperties": false}, {"type": "object", "properties": {"kind": {"type": "string", "const": "b"}, "y": {"type": "integer"}}, "required": ["kind", "y"]}]}
    shown:
      - {"description": "Input constraint: Provide parameters for exactly one of: (kind, x) or (kind, y).\n\nText.", "inputSchema": {"type": "object", "properties": {"kind": {"anyOf": [{"type": "string", "const": "a"}, {"type": "string", "const": "b"}]}, "x": {"type": "string", "minLength": 1}, "y": {"type": "integer"}}, "required": ["kind"], "additionalProperties": true}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {}, "oneOf": [{"type": "object", "properties": {"kind": {"type": "string", "enum": ["a"]}, "x": {"type": "string"}}, "required": ["kind", "x"], "additionalProperties": false}, {"type": "object", "properties": {"kind": {"type": "string", "enum": ["b"]}, "y": {"type": "integer"}}, "required": ["kind", "y"]}]}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"kind": {"type": "string", "enum": ["a", "b"]}, "x": {}, "y": {"type": "integer"}}, "description": "{oneOf: [{\"additionalProperties\":false,\"properties\":{\"kind\":{\"const\":\"a\",\"type\":\"string\"},\"x\":{\"minLength\":1,\"type\":\"string\"}},\"required\":[\"kind\",\"x\"],\"type\":\"object\"},{\"properties\":{\"kind\":{\"const\":\"b\",\"type\":\"string\"},\"y\":{\"type\":\"integer\"}},\"required\":[\"kind\",\"y\"],\"type\":\"object\"}]}"}}
  # References in anyOf at the root
  - schema: {"type": "object", "anyOf": [{"$ref": "#/$defs/B"}, {"type": "object", "properties": {"$top": {"type": "integer"}}}], "$defs": {"B": {"type": "object", "properties": {"kind": {"type": "string", "const": "b"}, "y": {"type": "integer"}}, "required": ["kind", "y"]}}}
    shown:
      - {"description": "Input constraint: Provide parameters for at least one of: (kind, y) or ($top).\n\nText.", "inputSchema": {"type": "object", "properties": {"kind": {"type": "string", "const": "b"}, "y": {"type": "integer"}}, "required": [], "$defs": {"B": {"type": "object", "properties": {"kind": {"type": "string", "const": "b"}, "y": {"type": "integer"}}, "required": ["kind", "y"]}}, "additionalProperties": true}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {}, "anyOf": [{"$ref": "#/$defs/B"}, {"type": "object", "properties": {"$top": {"type": "integer"}}}], "$defs": {"B": {"type": "object", "properties": {"kind": {"type": "string", "enum": ["b"]}, "y": {"type": "integer"}}, "required": ["kind", "y"]}}}}
      - {"description": "Text.", "inputSchema": {"$defs": {"B": {"properties": {"kind": {"const": "b", "type": "string"}, "y": {"type": "integer"}}, "required": ["kind", "y"], "type": "object"}}, "type": "object", "properties": {"$top": {}}, "description": "{anyOf: [{\"$ref\":\"#/$defs/B\"},{\"properties\":{\"$top\":{\"type\":\"integer\"}},\"type\":\"object\"}]}"}}
  # allOf at the root
  - schema: {"type": "object", "properties": {"kind": {"type": "string"}}, "allOf": [{"type": "object", "properties": {"kind": {"type": "string", "const": "b"}, "y": {"type": "integer"}}, "required": ["kind", "y"]}], "not": {"required": ["z"]}}
    shown:
      - {"description": "Input constraint: all listed parameters apply together (flattened from a JSON Schema allOf).\n\nText.", "inputSchema": {"type": "object", "properties": {"kind": {"type": "string"}, "y": {"type": "integer"}}, "required": ["kind", "y"], "additionalProperties": true}}
      - {"description": "Text.", "inputSchema": {"type": "object", "properties": {"kind": {"type": "string"}}, "allOf": [{"type": "object", "properties": {"kind": {"type": "string", "enum": ["b"]}, "y": {"type": "integer"}}, "required": ["kind", "y"]}]}}
      - {"description": "Text.", "inputSchema": {"properties": {"kind": {"const": "b", "type": "string"}, "y": {"type": "integer"}}, "type": "object", "required": ["kind", "y"]}}

# Each tool is listed after a valid one. `kept` is the number of the two that the model receives.
lists:
  - {kept: [2, 2, 2], tool: {"name": "b", "description": null, "inputSchema": {"type": "object"}}}
  - {kept: [1, 0, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "title": 5}}
  - {kept: [1, 0, 2], tool: {"name": "b"}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {}}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "null"}}}
  - {kept: [1, 0, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "outputSchema": true}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": null}}}
  - {kept: [1, 0, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": "true"}}}
  - {kept: [1, 0, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "icons": [{"src": "x", "sizes": "48x48"}]}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app"]}}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": "app"}}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"$top": {"type": "string"}}}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "object", "properties": {"$top": {"type": "string"}}}}}}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": null}}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "int"}}}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "int"}}, "$schema": "http://json-schema.org/draft-07/schema#"}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "pattern": "("}}}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"$ref": "#/missing"}}}}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "required": true}}}}}
  - {kept: [2, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "description": 5}}, "$schema": "http://json-schema.org/draft-07/schema#"}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"description": 5}}, "$schema": "http://json-schema.org/draft-07/schema#"}}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "array", "minItems": -1}}}}}
  - {kept: [1, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "enum": "a"}}}}}
  - {kept: [2, 1, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "encrypted": true}}}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "properties": {"p": {"type": "string", "x-mcp-header": "a b"}}}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "anyOf": [{"type": "object", "properties": {"p": {"type": "int"}}}]}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "anyOf": [{"type": "int"}]}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "$defs": {"A": {"items": [{"type": "string"}]}}}}}
  - {kept: [1, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "never"}}}
  - {kept: [2, 2, 2], modern: true, tool: {"name": "b", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "never"}}}
  - {kept: [2, 2, 2], tool: {"name": "b", "inputSchema": {"type": "object", "$schema": 5}}}
  - {kept: [1, 2, 2], modern: true, tool: {"name": "b", "inputSchema": {"type": "object", "$schema": 5}}}

# `shown` has the name of each tool, or null for a dropped one.
names:
  - server: n0
    declared: ["a/b", "a.b", "a-b", "a_b"]
    shown:
      - ["mcp__n0__a_b", null, "mcp__n0__a-b", null]
      - ["a_b_48a8a5401919", "a_b_5789f2a7b29a", "a_b_af8ae9c876a5", "a_b_cacf0ba27ae8"]
      - ["n0-a-b", null, null, "n0-a_b"]
  - server: n1
    declared: ["a", "a"]
    shown:
      - ["mcp__n1__a", null]
      - ["a", null]
      - [null, "n1-a"]
  - server: n2
    declared: ["é", "😀x", "ｆｕｌｌ"]
    shown:
      - ["mcp__n2___", "mcp__n2____x", "mcp__n2__full"]
      - ["_", "_x", "____"]
      - ["n2-xn--9ca", "n2-xn--x-iv3s", "n2-xn--ri7cmaa8a"]
  - server: n3
    declared: ["kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk"]
    shown:
      - ["mcp__n3__kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "mcp__n3__kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", null]
      - ["kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk_11c4e0fa665b"]
      - ["n3-kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk", "n3-kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk2", "n3-kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk3"]

# `delivered` has the index of each block that reaches the model. The index after the last block stands for `structuredContent`.
results:
  - delivered: [[0, 1, 2, 3], [0, 1, 2, 3, 5], [0, 1, 3]]
    result: {"content": [{"type": "text", "text": "TEXT"}, {"type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==", "mimeType": "image/png"}, {"type": "resource_link", "uri": "x://LINK", "name": "n"}, {"type": "resource", "resource": {"uri": "x://u", "text": "EMBEDDED"}}, {"type": "audio", "data": "QVVESU8=", "mimeType": "audio/wav"}, {"type": "resource", "resource": {"uri": "x://u", "blob": "QkxPQg=="}}]}
  - delivered: [[1, 2, 3, 4], [4], [0, 1, 3, 4]]
    result: {"content": [{"type": "text", "text": "TEXT"}, {"type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==", "mimeType": "image/png"}, {"type": "resource_link", "uri": "x://LINK", "name": "n"}, {"type": "resource", "resource": {"uri": "x://u", "text": "EMBEDDED"}}], "structuredContent": {"v": "DATA"}}
  - delivered: [[0, 1, 2], [0, 1, 2, 3], [0, 3]]
    result: {"content": [{"type": "text", "text": "TEXT"}, {"type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==", "mimeType": "image/png"}, {"type": "resource_link", "uri": "x://LINK", "name": "n"}, {"type": "resource", "resource": {"uri": "x://u", "text": "EMBEDDED"}}], "isError": true}
  - delivered: [[0], [1], [0, 1]]
    result: {"content": [{"type": "text", "text": "TEXT"}], "structuredContent": {"v": "DATA"}, "isError": true}
  - delivered: [[0], [0], [0]]
    result: {"content": [{"type": "text", "text": "TEXT"}, {"type": "image", "data": "PHN2Zy8+", "mimeType": "image/svg+xml"}]}
  - delivered: [[], [], [0, 1]]
    result: {"content": [{"type": "text", "text": "TEXT"}, {"type": "video"}]}
  - delivered: [[], [0], [0]]
    result: {"content": [{"type": "text", "text": "TEXT", "annotations": {"priority": 2}}]}
  - delivered: [[0], [0], [0]]
    result: {"content": [{"type": "text", "text": "TEXT", "annotations": {"audience": ["user"]}}]}
  - delivered: [[0], [0], [0]]
    result: {"content": [{"type": "text", "text": "TEXT"}], "isError": null}
  - delivered: [[], [0], [0]]
    result: {"content": [{"type": "text", "text": "TEXT"}], "_meta": null}
  - delivered: [[0], [0], [0]]
    result: {"structuredContent": {"v": "DATA"}}
  - delivered: [[], [0], [0]]
    modern: true
    result: {"structuredContent": {"v": "DATA"}}
  - delivered: [[], [1], [0, 1]]
    result: {"content": [{"type": "text", "text": "TEXT"}], "structuredContent": ["DATA"]}
  - delivered: [[1], [1], [0, 1]]
    modern: true
    result: {"content": [{"type": "text", "text": "TEXT"}], "structuredContent": ["DATA"]}
  - delivered: [[1], [1], [0, 1]]
    output_schema: {"type": "object", "properties": {"v": {"type": "integer"}}}
    result: {"content": [{"type": "text", "text": "TEXT"}], "structuredContent": {"v": "DATA"}}
  - delivered: [[], [1], [0, 1]]
    modern: true
    output_schema: {"type": "object", "properties": {"v": {"type": "integer"}}}
    result: {"content": [{"type": "text", "text": "TEXT"}], "structuredContent": {"v": "DATA"}}
  - delivered: [[0], [0], [0]]
    output_schema: {"type": "object", "properties": {"v": {"type": "integer"}}}
    result: {"content": [{"type": "text", "text": "TEXT"}]}
  - delivered: [[], [0], [0]]
    modern: true
    output_schema: {"type": "object", "properties": {"v": {"type": "integer"}}}
    result: {"content": [{"type": "text", "text": "TEXT"}]}
