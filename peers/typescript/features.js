// One tool, resource, template and prompt, as both versions of the SDK register them.
// `schemaOf` turns a map of fields into what that version takes for a schema.
import { z } from "zod";

export function register(server, { ResourceTemplate, completable }, schemaOf) {
  const numbers = { a: z.number(), b: z.number() };
  server.registerTool(
    "add",
    {
      description: "Adds two numbers.",
      inputSchema: schemaOf(numbers),
      outputSchema: schemaOf({ sum: z.number() }),
      annotations: { readOnlyHint: true },
    },
    ({ a, b }) => ({ content: [{ type: "text", text: JSON.stringify({ sum: a + b }) }], structuredContent: { sum: a + b } }),
  );
  const read = (uri) => ({ contents: [{ uri: uri.href, mimeType: "text/plain", text: "Café" }] });
  server.registerResource("motto", "peer://motto", { mimeType: "text/plain" }, read);
  server.registerResource("user", new ResourceTemplate("users://{id}", { list: undefined }), {}, read);
  const name = completable(z.string(), (typed) => ["Ada", "Alan"].filter((known) => known.startsWith(typed)));
  server.registerPrompt("greet", { description: "Greets someone.", argsSchema: schemaOf({ name }) }, ({ name }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${name}` } }],
  }));
  return server;
}
