// A minimal server on the TypeScript SDK 1.x: stdio, or stateless Streamable HTTP on the given port.
import { createServer } from "node:http";
import { completable } from "@modelcontextprotocol/sdk/server/completable.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { register } from "./features.js";

const build = () =>
  register(new McpServer({ name: "typescript-1", version: "1.0.0" }), { ResourceTemplate, completable }, (fields) => fields);
const port = Number(process.argv[2]);

if (port) {
  createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405, { Allow: "POST" }).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: undefined,
      enableJsonResponse: true,
      enableDnsRebindingProtection: true,
      allowedOrigins: [`http://127.0.0.1:${port}`],
    });
    response.on("close", () => transport.close());
    await build().connect(transport);
    await transport.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
} else {
  await build().connect(new StdioServerTransport());
}
