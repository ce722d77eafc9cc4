// A minimal server on the TypeScript SDK 2.x: stdio, or Streamable HTTP on the given port.
import { createServer } from "node:http";
import { localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, ResourceTemplate, completable, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { register } from "./features.js";

const build = () =>
  register(new McpServer({ name: "typescript-2", version: "1.0.0" }), { ResourceTemplate, completable }, z.object);
const port = Number(process.argv[2]);

if (port) {
  const [isAllowed, handle] = [localhostOriginValidation(), toNodeHandler(createMcpHandler(build))];
  createServer((request, response) => isAllowed(request, response) && handle(request, response)).listen(port, "127.0.0.1");
} else {
  serveStdio(build);
}
