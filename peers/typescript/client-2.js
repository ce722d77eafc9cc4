// A driver for `mcproof check-client`, on version 2 of the TypeScript SDK.
// Usage: node client-2.js (URL | COMMAND...)
import { Client, SSEClientTransport as Sse, StreamableHTTPClientTransport as StreamableHttp } from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio } from "@modelcontextprotocol/client/stdio";
import { capabilities, createTransport, handlers, runRoutine } from "./routine.js";

const mode = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION >= "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "typescript-2", version: "1.0.0" }, { capabilities, versionNegotiation: { mode } });
client.setRequestHandler("elicitation/create", handlers.elicit);
client.setRequestHandler("sampling/createMessage", handlers.sample);
client.setRequestHandler("roots/list", handlers.roots);

const transport = createTransport({ Stdio, StreamableHttp, Sse });
await client.connect(transport);
await runRoutine(client, (params, options) => client.callTool(params, options));
// In this SDK, ending the session is a separate step.
await transport.terminateSession?.().catch(console.error);
await client.close();
