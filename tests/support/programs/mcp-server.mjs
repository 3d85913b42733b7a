// An MCP server with 200 tools, in pages of 64.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const inputSchema = { type: "object", properties: { amount: { type: "number", description: "How many to give" } } };
const tools = [
  ...Array.from({ length: 197 }, (_, i) => ({
    name: `report_${i}`,
    description: `Gives report ${i} of the garden. `.repeat(10),
  })),
  { name: "list_plants", description: "Lists the plants of the garden" },
  { name: "whoami", description: "Says what the server was given" },
  { name: "crash", description: "Ends the server" },
].map((tool) => ({ ...tool, inputSchema }));

export function createServer() {
  const server = new Server({ name: "garden", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    return {
      tools: tools.slice(from, from + 64),
      nextCursor: from + 64 < tools.length ? String(from + 64) : undefined,
    };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params: { name, arguments: input } }) => {
    if (name === "crash") process.exit(1);
    const plants = () => Array.from({ length: input.amount }, (_, i) => `plant ${i}`).join("\n");
    return { content: [{ type: "text", text: name === "whoami" ? JSON.stringify(process.env) : plants() }] };
  });
  return server;
}

if (process.argv[2] === "stdio") await createServer().connect(new StdioServerTransport());
