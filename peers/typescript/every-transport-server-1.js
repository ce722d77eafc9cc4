// A minimal server on the TypeScript SDK 1.x that declares logging. With no argument it serves stdio. With a port it
// serves stateless Streamable HTTP at /mcp, and HTTP+SSE at /sse.
import { createServer } from "node:http";
import { completable } from "@modelcontextprotocol/sdk/server/completable.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { register } from "./features.js";

const port = Number(process.argv[2]);
const origin = `http://127.0.0.1:${port}`;
const sseTransports = new Map();

function buildServer() {
  const server = new McpServer({ name: "typescript-1", version: "1.0.0" }, { capabilities: { logging: {} } });
  return register(server, { ResourceTemplate, completable }, (fields) => fields);
}

async function serveStreamableHttp(request, response) {
  if (request.method !== "POST") return response.writeHead(405, { Allow: "POST" }).end();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => transport.close());
  await buildServer().connect(transport);
  await transport.handleRequest(request, response);
}

async function openSseStream(response) {
  const transport = new SSEServerTransport("/messages", response);
  sseTransports.set(transport.sessionId, transport);
  response.on("close", () => sseTransports.delete(transport.sessionId));
  await buildServer().connect(transport);
}

async function handleRequest(request, response) {
  if ((request.headers.origin ?? origin) !== origin) return response.writeHead(403).end();

  const url = new URL(request.url, origin);
  if (url.pathname === "/mcp") return serveStreamableHttp(request, response);
  if (url.pathname === "/sse") return openSseStream(response);

  const transport = sseTransports.get(url.searchParams.get("sessionId"));
  if (!transport) return response.writeHead(404).end();
  await transport.handlePostMessage(request, response);
}

if (port) {
  createServer(handleRequest).listen(port, "127.0.0.1");
} else {
  await buildServer().connect(new StdioServerTransport());
}
