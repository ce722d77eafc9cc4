# The causes for which a host only alters what the model receives. Each has its rewrite.

- id: removed-constraint
  fix: State the constraint in the property's description too, and validate it in the server.
- id: described-constraint
  fix: Validate the constraint in the server, since a model API does not enforce a description.
- id: removed-annotation
  fix: State the default, the example or the deprecation in the property's description too.
- id: app-only
  fix: Add "model" to `_meta.ui.visibility` if the model must be able to call the tool.
- id: untyped-schema
  fix: Give each subschema one `type`.
- id: open-object
  fix: Declare each parameter in `properties`, and put a free-form map under one property.
- id: references
  fix: Inline each definition that is not recursive.
- id: undeclared-required
  fix: Describe the property, or remove its name from `required`.
- id: large-schema
  fix: Remove unused definitions, or split the tool, until the schema has under 5,000 bytes.
- id: long-text
  fix: Shorten the text, and put what matters most first.
- id: host-addition
  fix: No change is needed.
