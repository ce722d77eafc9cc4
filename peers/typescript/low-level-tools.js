// The request handlers of the low-level servers, which are the same in both versions of the SDK.
const INVALID_PARAMS = -32602;

const greet = {
  name: "greet",
  description: "Returns a greeting.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true },
};

export function listTools() {
  return { tools: [greet] };
}

export function callTool(request, ErrorClass) {
  if (request.params.name !== greet.name) throw new ErrorClass(INVALID_PARAMS, "No tool has that name");
  return { content: [{ type: "text", text: "Hello" }] };
}
