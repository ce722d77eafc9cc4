# The causes for which a host can lose a tool or a result. Each names the check that reports it, whose `fix` is the rewrite.

# The server as a whole.
- {id: slow-start, check: host/slow-start}
- {id: exits-on-discover, check: host/exits-on-discover}
- {id: unsupported-protocol, check: host/unsupported-protocol}

# The list, and the names in it.
- {id: later-page, check: host/later-page}
- {id: too-many-tools, check: host/too-many-tools}
- {id: name-collision, check: host/name-collision}
- {id: name-characters, check: host/name-characters}
- {id: long-name, check: tools/name-fits-model-apis}

# A tool's definition.
- {id: invalid-definition, check: host/invalid-definition}
- {id: empty-description, check: host/empty-description}
- {id: invalid-schema, check: host/invalid-schema}
- {id: boolean-schema, check: host/boolean-schema}
- {id: missing-properties, check: host/missing-properties}
- {id: property-name, check: host/property-name}
- {id: array-without-items, check: tools/arrays-have-items}
- {id: root-alternatives, check: tools/no-alternatives-at-the-root}
- {id: enum-value, check: host/enum-value}
- {id: pattern-syntax, check: host/pattern-syntax}
- {id: unsupported-keyword, check: host/unsupported-keyword}
- {id: output-schema, check: host/output-schema}

# A result.
- {id: invalid-result, check: host/invalid-result}
- {id: invalid-output, check: host/invalid-output}
- {id: invalid-error-output, check: host/invalid-error-output}
- {id: structured-content, check: host/structured-content}
- {id: block-type, check: host/block-type}
- {id: large-result, check: host/large-result}
- {id: slow-call, check: host/slow-call}

# The cause of a rule that names none.
- {id: other, check: host/other}
