import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import { afterAwake, LONGEST_TIMER_MS } from "../../host/clock.ts";
import type { Secrets } from "../../host/secrets.ts";
import type { Launcher, Program } from "../../project/environment/outside-programs.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { McpServerSetting } from "../../protocols/settings/settings.ts";
import { oneLine, quote } from "../../protocols/text.ts";

const START_MS = 180_000;
const CALL_MS = 600_000;
const MAX_TOOLS = 5000;
const MAX_MESSAGE_BYTES = 100_000_000;

interface McpTool {
  /** `server.tool` */
  name: string;
  description: string;
  input: Tool["inputSchema"];
}

/** The client's own timer would count time in which Coppice is suspended. */
function within<T>(
  ms: number,
  signal: AbortSignal,
  ask: (options: { signal: AbortSignal; timeout: number }) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const asking = ask({ signal: AbortSignal.any([signal, late.signal]), timeout: LONGEST_TIMER_MS });
  return asking.finally(afterAwake(ms, () => late.abort("Request timed out")));
}

/** `${NAME}` and `${NAME:-default}`, so that a settings file need hold no secret. */
const expand = (text: string): string =>
  text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name, fallback) => {
    const value = process.env[name] || fallback;
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  });

const expandAll = (texts: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, expand(text)]));

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource") return "text" in part.resource ? part.resource.text : `[${part.resource.uri}]`;
    return part.type === "resource_link" ? `[${part.uri}]` : `[${part.type}, not shown]`;
  });
  return parts.join("\n") || JSON.stringify(structuredContent ?? null);
}

/** The MCP servers of the settings. Each is started once for all workers, and again if it ends. */
export class McpServers {
  readonly tools: McpTool[] = [];
  readonly #settings: Readonly<Record<string, McpServerSetting>>;
  readonly #launch: Launcher;
  readonly #secrets: Secrets;
  readonly #clients = new Map<string, Promise<Client>>();
  readonly #programs: Program[] = [];

  constructor(settings: Readonly<Record<string, McpServerSetting>>, launch: Launcher, secrets: Secrets) {
    this.#settings = settings;
    this.#launch = launch;
    this.#secrets = secrets;
  }

  async start(signal: AbortSignal): Promise<void> {
    const listings = Object.keys(this.#settings).map((server) =>
      this.#list(server, signal).catch((error) => {
        signal.throwIfAborted();
        const cause = oneLine(this.#secrets.redact(messageOf(error)), 600);
        throw new Refusal(
          `The MCP server "${server}" does not work: ${cause}\nCorrect it under "mcpServers". It runs in a sandbox, so a program that is not on PATH must be under "readPaths".`,
        );
      }),
    );
    this.tools.push(...(await Promise.all(listings)).flat());
  }

  async call(
    name: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<{ text: string; isError: boolean }> {
    const [server = "", ...rest] = name.split(".");
    try {
      const client = await this.#client(server, signal);
      const result = (await within(CALL_MS, signal, (options) =>
        client.callTool({ name: rest.join("."), arguments: input }, undefined, options),
      )) as CallToolResult;
      return { text: this.#secrets.redact(textOf(result)), isError: result.isError === true };
    } catch (error) {
      // A server that has restarted knows the old session no more.
      if (error instanceof StreamableHTTPError) this.#clients.delete(server);
      return { text: this.#secrets.redact(messageOf(error)), isError: true };
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#programs.map((program) => program.close()));
    await Promise.allSettled([...this.#clients.values()].map(async (client) => (await client).close()));
  }

  async #list(server: string, signal: AbortSignal): Promise<McpTool[]> {
    const client = await this.#client(server, signal);
    if (!client.getServerCapabilities()?.tools) return [];
    const tools: Tool[] = [];
    let cursor: string | undefined;
    do {
      const page = await within(START_MS, signal, (options) => client.listTools({ cursor }, options));
      if (tools.push(...page.tools) > MAX_TOOLS) throw new Error(`it has over ${MAX_TOOLS} tools`);
      cursor = page.nextCursor;
    } while (cursor);
    return tools.map(({ name, description = "", inputSchema }) => ({
      name: `${server}.${name}`,
      description,
      input: inputSchema,
    }));
  }

  #client(server: string, signal: AbortSignal): Promise<Client> {
    const client = this.#clients.get(server) ?? this.#connect(server, signal);
    this.#clients.set(server, client);
    client.catch(() => this.#clients.delete(server));
    return client;
  }

  async #connect(server: string, signal: AbortSignal): Promise<Client> {
    const { command = "", args = [], env, url, headers } = this.#settings[server] ?? {};
    const client = new Client({ name: "coppice", version: "1" });
    const connect = (transport: Parameters<Client["connect"]>[0]): Promise<void> =>
      within(START_MS, signal, (options) => client.connect(transport, options));
    client.onclose = () => this.#clients.delete(server);
    if (url) {
      await connect(
        new StreamableHTTPClientTransport(new URL(expand(url)), { requestInit: { headers: expandAll(headers) } }),
      );
      return client;
    }
    const program = this.#launch({ command: [command, ...args].map(expand).map(quote).join(" "), env: expandAll(env) });
    this.#programs.push(program);
    void program.exited.then(() => client.close());
    // The client's own stdio transport would start the process itself, outside the sandbox. This one takes any two streams.
    const transport = new StdioServerTransport(program.stdout, program.stdin, { maxBufferSize: MAX_MESSAGE_BYTES });
    await connect(transport).catch(async (error) => {
      await program.close();
      throw new Error((await program.exited) || messageOf(error));
    });
    return client;
  }
}
