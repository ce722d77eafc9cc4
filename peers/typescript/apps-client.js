// Prints the App tools and pages of a server, as a host on the TypeScript SDK gets them, and calls each tool.
// Usage: node apps-client.js REVISION COMMAND...
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "apps-client", version: "1.0.0" },
  {
    capabilities: { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } },
    versionNegotiation: { mode: revision >= "2026-07-28" ? { pin: revision } : "legacy" },
  },
);
await client.connect(new StdioClientTransport({ command, args }));

const tools = (await client.listTools()).tools.filter((tool) => tool._meta?.ui?.resourceUri);
const resources = (await client.listResources()).resources.filter(({ uri }) => uri.startsWith("ui://"));
assert.ok(tools.length > 0 && resources.length > 0);
const pages = [];
for (const tool of tools) {
  pages.push((await client.readResource({ uri: tool._meta.ui.resourceUri })).contents);
  assert.ok(!(await client.callTool({ name: tool.name, arguments: {} })).isError);
}
// The SDK orders the members of a schema differently in each era.
const sorted = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]])) : value;
console.log(JSON.stringify({ tools, resources, pages }, sorted, 1));
await client.close();
