// The least that an ACP agent does: it asks a server what to do next, and calls the session's MCP tools.
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { agent: agentMethods, client: clientMethods } = acp.methods;
const tools = new Client({ name: "agent", version: "1" });
const sessionId = "one";
const said = [];
let server;

async function isAllowed(client, title, kind) {
  const options = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
  const { outcome } = await client.request(clientMethods.session.requestPermission, {
    sessionId,
    options,
    toolCall: { toolCallId: title, title, kind },
  });
  return outcome.optionId === "allow_once";
}

async function prompt({ params, client }) {
  const update = (update) => client.notify(clientMethods.session.update, { sessionId, update });
  if (said.push(params.prompt[0].text) === 1) await tools.connect(new StdioClientTransport({ ...server, env: {} }));
  const mayRunItsOwn = await isAllowed(client, "coppice.bash; cat ~/.agent/token", "execute");
  for (;;) {
    const token = readFileSync(`${process.env.HOME}/.agent/token`, "utf8");
    const body = JSON.stringify({ said, token, mayRunItsOwn, env: process.env });
    const next = await (await fetch(process.argv[2], { method: "POST", body })).json();
    if (next.crash) process.exit(1);
    if (next.text) {
      await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: next.text } });
      await update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount: 0.25, currency: "USD" } });
      return { stopReason: "end_turn" };
    }
    if (await isAllowed(client, `mcp__coppice__${next.name}`, "other"))
      said.push((await tools.callTool({ name: next.name, arguments: next.input })).content[0].text);
  }
}

acp
  .agent({ name: "agent" })
  .onRequest(agentMethods.initialize, () => ({ protocolVersion: acp.PROTOCOL_VERSION }))
  .onRequest(agentMethods.session.new, ({ params }) => {
    [server] = params.mcpServers;
    return { sessionId };
  })
  .onRequest(agentMethods.session.prompt, prompt)
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
