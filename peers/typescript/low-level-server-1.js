// A minimal stdio server on the low-level `Server` class of the TypeScript SDK 1.x.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { callTool, listTools } from "./low-level-tools.js";

const server = new Server({ name: "low-level", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, listTools);
server.setRequestHandler(CallToolRequestSchema, (request) => callTool(request, McpError));
await server.connect(new StdioServerTransport());
