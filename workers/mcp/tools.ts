import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { shortFolder } from "../../project/environment/outside-programs.ts";
import { messageOf } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import { clip, count, list, paragraphs, quote } from "../../protocols/text.ts";
import { rank } from "../../protocols/word-search.ts";
import { showOutput } from "../tools/bash.ts";
import { defineTool, type Tool, ToolError } from "../tools/tool.ts";
import type { McpServers } from "./servers.ts";

// The list of tools must not change within a conversation, so two fixed tools stand for all that the servers have.

const MAX_FOUND = 5;
const MAX_REQUEST_BYTES = 10_000_000;

const findTools = defineTool({
  name: "find_tools",
  description: 'Finds tools of the MCP servers, with their input. Not for code. Example: {"words":"create issue"}',
  input: z.object({ words: z.string().min(1) }),
  repeatable: true,
});

const callSchema = z.object({ name: z.string(), input: z.record(z.string(), z.unknown()).default({}) });
const callTool = defineTool({
  name: "call_tool",
  description: `Calls a tool that find_tools showed. Not for large results or many calls: in bash, \`mcp NAME 'JSON'\` prints the result, for you to filter. Example: {"name":"tracker.get_issue","input":{"id":7}}`,
  input: callSchema,
});

const CLIENT = `const [socketPath, name, input = "{}"] = process.argv.slice(1);
const body = JSON.stringify({ name, input: JSON.parse(input === "-" ? require("fs").readFileSync(0) : input) });
require("http").request({ socketPath, method: "POST" }, (response) => {
  process.exitCode = Number(response.statusCode !== 200);
  response.pipe(process.exitCode ? process.stderr : process.stdout);
}).end(body);`;

interface McpAccess {
  tools: Tool[];
  /** For the prompt. */
  about: string;
  /** Holds the command `mcp`, for the sandbox's PATH. */
  bin: string;
  close(): void;
}

/** One worker's way to the servers: by tool, and by a command in its sandbox. */
export async function openMcpAccess(
  servers: McpServers,
  folder: string,
  signal: AbortSignal,
  onCall: (call: string) => void,
): Promise<McpAccess> {
  async function call({ name, input }: z.output<typeof callSchema>): Promise<string> {
    if (!servers.tools.some((tool) => tool.name === name))
      throw new ToolError("unknown_tool", `There is no tool "${name}".`, "Look for it with find_tools.");
    onCall(`mcp ${name} ${JSON.stringify(input)}`);
    const { text, isError } = await servers.call(name, input, signal);
    signal.throwIfAborted();
    if (isError) throw new ToolError("tool_failed", clip(text, 8000), "Check its input with find_tools.");
    return text;
  }

  const bin = shortFolder();
  const socket = join(bin, "socket");
  const command = [process.execPath, "-e", CLIENT, socket].map(quote).join(" ");
  writeFileSync(join(bin, "mcp"), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  const listener = createServer(async (request, response) => {
    try {
      if (!(Number(request.headers["content-length"]) <= MAX_REQUEST_BYTES))
        throw new Error("The input is over 10 MB.");
      response.end(`${await call(parse(callSchema, await json(request), "The call"))}\n`);
    } catch (error) {
      response.writeHead(400).end(`${messageOf(error)}\n`);
    }
  });
  await once(listener.listen(socket), "listening");

  const owners = servers.tools.map(({ name }) => name.split(".")[0] ?? "");
  const sizes = [...new Set(owners)].map(
    (server) => `${server} (${count(owners.filter((each) => each === server).length, "tool")})`,
  );
  const find = findTools(async ({ words }) => {
    const found = rank(servers.tools, words, ({ name, description }) => `${name} ${name} ${description}`);
    const shown = found
      .slice(0, MAX_FOUND)
      .map(({ name, description, input }) => `${name}: ${clip(description, 2000)}\n${JSON.stringify(input)}`);
    const others = (found.length > 0 ? found.slice(MAX_FOUND) : servers.tools).map(({ name }) => name);
    const text = paragraphs(...shown, others.length > 0 && `Others: ${list(others, 40)}`);
    return showOutput(text || "There are none.", folder);
  });
  return {
    tools: [find, callTool(async (input) => showOutput(await call(input), folder) || "(no output)")],
    about: `MCP servers: ${list(sizes, 50)}.`,
    bin,
    close(): void {
      listener.close();
      listener.closeAllConnections();
      rmSync(bin, { recursive: true, force: true });
    },
  };
}
