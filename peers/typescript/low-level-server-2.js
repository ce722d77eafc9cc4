// A minimal stdio server on the low-level `Server` class of the TypeScript SDK 2.x.
import { ProtocolError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { callTool, listTools } from "./low-level-tools.js";

serveStdio(() => {
  const server = new Server({ name: "low-level", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", listTools);
  server.setRequestHandler("tools/call", (request) => callTool(request, ProtocolError));
  return server;
});
