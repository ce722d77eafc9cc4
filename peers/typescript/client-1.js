// A driver for `mcproof check-client`, on version 1 of the TypeScript SDK.
// Usage: node client-1.js (URL | COMMAND...)
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport as Sse } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as Stdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as StreamableHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { capabilities, createTransport, handlers, runRoutine } from "./routine.js";

const client = new Client({ name: "typescript-1", version: "1.0.0" }, { capabilities });
client.setRequestHandler(ElicitRequestSchema, handlers.elicit);
client.setRequestHandler(CreateMessageRequestSchema, handlers.sample);
client.setRequestHandler(ListRootsRequestSchema, handlers.roots);

const transport = createTransport({ Stdio, StreamableHttp, Sse });
await client.connect(transport);
await runRoutine(client, (params, options) => client.callTool(params, undefined, options));
// In this SDK, ending the session is a separate step.
await transport.terminateSession?.().catch(console.error);
await client.close();
