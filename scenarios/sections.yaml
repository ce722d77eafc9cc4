# Where each topic stands in the specification: a path under the revision, or one from each revision on.
json-rpc: https://www.jsonrpc.org/specification
json-rpc-errors: https://www.jsonrpc.org/specification#error_object
json-rpc-batch: https://www.jsonrpc.org/specification#batch
messages: {2024-11-05: basic/messages, 2025-03-26: basic#messages}
error-codes: basic#error-codes
reserved-error-codes:
  2024-11-05: https://www.jsonrpc.org/specification#error_object
  2026-07-28: basic#error-codes
unknown-method:
  2024-11-05: https://www.jsonrpc.org/specification#error_object
  2026-07-28: basic/transports/streamable-http#protocol-version-header
meta: basic#_meta
icons: basic#icons
json-schema: basic#json-schema-usage
statelessness: basic#statelessness
schema:
  2024-11-05: https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/schema/2024-11-05/schema.ts
  2025-03-26: https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/schema/2025-03-26/schema.ts
  2025-06-18: schema
transports: basic/transports
stdio: {2024-11-05: basic/transports#stdio, 2026-07-28: basic/transports/stdio}
shutdown: {2024-11-05: basic/lifecycle#shutdown, 2026-07-28: basic/transports/stdio#shutdown}
sse: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse
http-security: {2024-11-05: basic/transports#security-warning, 2026-07-28: basic/transports/streamable-http}
http-sending:
  2025-03-26: basic/transports#sending-messages-to-the-server
  2026-07-28: basic/transports/streamable-http#sending-messages
http-receiving: basic/transports/streamable-http#receiving-messages
http-listening: basic/transports#listening-for-messages-from-the-server
http-streams: basic/transports#multiple-connections
http-resuming: basic/transports#resumability-and-redelivery
http-sessions: basic/transports#session-management
http-version:
  2025-06-18: basic/transports#protocol-version-header
  2026-07-28: basic/transports/streamable-http#protocol-version-header
http-validation: basic/transports/streamable-http#server-validation
http-encoding: basic/transports/streamable-http#value-encoding
http-parameters: basic/transports/streamable-http#custom-headers-from-tool-parameters
http-earlier: basic/transports/streamable-http#earlier-streamable-http-revisions
http-chunked: https://www.rfc-editor.org/rfc/rfc9112#section-7.1
http-fields: https://www.rfc-editor.org/rfc/rfc9110#section-5
http-content-coding: https://www.rfc-editor.org/rfc/rfc9110#section-8.4
authorization: basic/authorization
initialization: basic/lifecycle#initialization
negotiation: {2024-11-05: basic/lifecycle#version-negotiation, 2026-07-28: basic/versioning}
operation: {2024-11-05: basic/lifecycle#operation, 2026-07-28: basic#_meta}
content-types: {2024-11-05: basic/lifecycle#operation, 2025-06-18: schema}
timeouts: basic/lifecycle
discovery: server/discover
ping: basic/utilities/ping
progress: {2024-11-05: basic/utilities/progress, 2026-07-28: basic/patterns/progress}
cancellation: {2024-11-05: basic/utilities/cancellation, 2026-07-28: basic/patterns/cancellation}
subscriptions: basic/patterns/subscriptions
multi-round: basic/patterns/mrtr
tasks: basic/utilities/tasks
tools: server/tools
tool-names: server/tools#tool-names
tool-errors: server/tools#error-handling
tool-output: server/tools#output-schema
tool-headers: server/tools#x-mcp-header
tool-security: server/tools#security-considerations
resources: server/resources
resource-errors: server/resources#error-handling
prompts: server/prompts
prompt-errors: server/prompts#error-handling
completion: server/utilities/completion
logging: server/utilities/logging
pagination: server/utilities/pagination
caching: server/utilities/caching
elicitation: client/elicitation
sampling: client/sampling
roots: client/roots

# The extensions have documents of their own.
ext-tasks-negotiation: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#capability-negotiation
ext-tasks-status: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-status
ext-tasks-creation: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-creation
ext-tasks-polling: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-polling
ext-tasks-updates: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-update-requests
ext-tasks-cancellation: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-cancellation
ext-tasks-notifications: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#task-status-notifications
ext-tasks-headers: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#streamable-http-routing-headers
ext-tasks-errors: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#error-handling
ext-tasks-security: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#security-considerations
ext-skills-negotiation: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#capability-negotiation
ext-skills-format: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#skill-format
ext-skills-mapping: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#resource-mapping
ext-skills-metadata: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#resource-metadata
ext-skills-entries: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#skill-entries
ext-skills-names: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#names
ext-skills-manifest: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#resources
ext-skills-limits: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#limits
ext-skills-integrity: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#integrity-and-verification
ext-skills-directories: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#reading-directories
ext-skills-errors: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/beta/skills.mdx#error-handling
ext-apps-resources: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#ui-resource-format
ext-apps-content: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#content-requirements
ext-apps-discovery: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#resource-discovery
ext-apps-servers: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#server-behavior
