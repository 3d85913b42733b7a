import { once } from "node:events";
import { createServer } from "node:net";
import type { McpServer } from "@agentclientprotocol/sdk";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import type { ToolSpec } from "../../protocols/transcript.ts";

export const SERVER_NAME = "coppice";
const RELAY =
  'const s = require("net").connect(process.argv[1]); process.stdin.pipe(s).pipe(process.stdout); s.on("close", process.exit)';

/** Offers a role's tools over MCP. Stdio is the one transport that every agent has, so a relay leads to the socket. */
export async function serveTools(
  socket: string,
  specs: readonly ToolSpec[],
  onCall: (name: string, input: unknown) => Promise<CallToolResult>,
): Promise<{ setting: McpServer; close(): void }> {
  const tools = specs.map(
    ({ name, description, input_schema }) => ({ name, description, inputSchema: input_schema }) as Tool,
  );
  const listener = createServer((connection) => {
    const server = new Server({ name: SERVER_NAME, version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => onCall(params.name, params.arguments ?? {}));
    connection.on("error", () => {});
    void server.connect(new StdioServerTransport(connection, connection));
  });
  await once(listener.listen(socket), "listening");
  return {
    setting: { name: SERVER_NAME, command: process.execPath, args: ["-e", RELAY, socket], env: [] },
    close: () => void listener.close(),
  };
}
