// A find, a run and an elicitation through the gateway, on the TypeScript SDK.
// Usage: node gateway-client.js REVISION (URL | COMMAND...), with the fixture behind the gateway as `fixture`.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, target, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "typescript-client", version: "1.0.0" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: revision >= "2026-07-28" ? { pin: revision } : "legacy" },
  },
);
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);
assert.equal(client.getNegotiatedProtocolVersion(), revision);

// After it has listed the tools, the SDK validates the result of `find` against its output schema.
await client.listTools();
const found = await client.callTool({ name: "find", arguments: { description: "add two numbers" } });
const tool = found.structuredContent.tools[0].name;
const sum = await client.callTool({ name: "run", arguments: { tool, parameters: { a: 1.5, b: 2 } } });
assert.deepEqual(sum.structuredContent, { sum: 3.5 });
const asked = await client.callTool({ name: "run", arguments: { tool: "fixture:ask-name" } });
assert.equal(JSON.parse(asked.content[0].text).content.name, "Ada");
await client.close();
