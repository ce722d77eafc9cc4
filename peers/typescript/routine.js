// The routine of a driver for `mcproof check-client`, which is the same on both major versions of the SDK.
const CANCEL_AFTER_MS = 300;

export const capabilities = { elicitation: { form: {} }, sampling: {}, roots: {} };

export const handlers = {
  elicit({ params }) {
    const fields = Object.entries(params.requestedSchema.properties);
    const values = fields.map(([name, field]) => [name, field.default ?? (field.type === "boolean" || undefined)]);
    return { action: "accept", content: Object.fromEntries(values.filter(([, value]) => value !== undefined)) };
  },
  sample: () => ({ role: "assistant", content: { type: "text", text: "Hello" }, model: "none" }),
  roots: () => ({ roots: [{ uri: "file:///tmp/project" }] }),
};

/** Creates the transport that the command line selects. */
export function createTransport({ Stdio, StreamableHttp, Sse }) {
  const [target, ...args] = process.argv.slice(2);
  if (!/^https?:/.test(target)) return new Stdio({ command: target, args });
  return new (target.endsWith("/sse") ? Sse : StreamableHttp)(new URL(target));
}

async function fetchAllPages(list, key) {
  const items = [];
  try {
    let cursor;
    do {
      const page = await list(cursor === undefined ? undefined : { cursor });
      items.push(...page[key]);
      cursor = page.nextCursor;
    } while (cursor !== undefined);
  } catch (error) {
    console.error(error);
  }
  return items;
}

async function callAndSummarize(callTool, name, args) {
  const cancel = new AbortController();
  const timer = name === "slow" ? setTimeout(() => cancel.abort(), CANCEL_AFTER_MS) : undefined;
  try {
    const onprogress = () => name === "slow" && cancel.abort();
    const result = await callTool({ name, arguments: args }, { onprogress, signal: cancel.signal });
    const text = result.content?.find((block) => block.type === "text")?.text ?? "";
    return result.isError ? { error: text } : { text };
  } catch (error) {
    return { error: String(error) };
  } finally {
    clearTimeout(timer);
  }
}

/** `callTool` takes the params and the options of a request, whose positions differ between the versions. */
export async function runRoutine(client, callTool) {
  const serverCapabilities = client.getServerCapabilities();
  const { toolCalls = [] } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
  const tools = serverCapabilities.tools ? await fetchAllPages((params) => client.listTools(params), "tools") : [];
  const names = tools.map((tool) => tool.name);
  for (const name of names.filter((name) => name !== "report")) {
    const outcome = await callAndSummarize(callTool, name, toolCalls.find((call) => call.name === name)?.arguments ?? {});
    if (names.includes("report")) await callAndSummarize(callTool, "report", { tool: name, ...outcome });
  }
  const resources = serverCapabilities.resources ? await fetchAllPages((params) => client.listResources(params), "resources") : [];
  for (const { uri } of resources) await client.readResource({ uri }).catch(console.error);
  const prompts = serverCapabilities.prompts ? await fetchAllPages((params) => client.listPrompts(params), "prompts") : [];
  for (const { name } of prompts) await client.getPrompt({ name }).catch(console.error);
}
