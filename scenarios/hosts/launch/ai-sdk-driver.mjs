// Runs one conversation of the AI SDK for each server, with the SDK's default settings.
//
// Usage: node ai-sdk-driver.mjs SERVERS_FILE MODEL_URL
//
// The file maps each server's name to its command.

import { readFile } from "node:fs/promises";

import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as StdioTransport } from "@ai-sdk/mcp/mcp-stdio";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText } from "ai";

const LIST_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 60_000;

const [serversPath, baseURL] = process.argv.slice(2);
const model = createOpenAICompatible({ name: "mock", baseURL, apiKey: "dummy" })("mock");

// The SDK has no timeouts, and never settles a request whose response it has discarded.
async function waitWithTimeout(promise, timeoutMs) {
  const { promise: timeout, reject } = Promise.withResolvers();
  const timer = setTimeout(() => reject(new Error(`no response after ${timeoutMs} ms`)), timeoutMs);
  try {
    return await Promise.race([promise, timeout]);
  } finally {
    clearTimeout(timer);
  }
}

async function listTools(transport) {
  const client = await createMCPClient({ transport });
  return client.tools();
}

async function runConversation(tools) {
  for (const tool of Object.values(tools)) {
    const { execute } = tool;
    tool.execute = (input, options) => waitWithTimeout(execute(input, options), CALL_TIMEOUT_MS);
  }
  await generateText({ model, tools, prompt: "Go", stopWhen: () => false });
}

const commands = JSON.parse(await readFile(serversPath, "utf8"));
for (const [name, [command, ...args]] of Object.entries(commands)) {
  const transport = new StdioTransport({ command, args });
  try {
    await runConversation(await waitWithTimeout(listTools(transport), LIST_TIMEOUT_MS));
  } catch (error) {
    console.error(`Error in the server ${name}: ${error}`);
    // A request without tools tells the mock model that the SDK itself works.
    await runConversation({});
  } finally {
    await transport.close();
  }
}
