import { setTimeout as sleep } from "node:timers/promises";
import { estimateTokens } from "../../protocols/transcript.ts";
import { serveStandIn } from "../../workers/models/stand-in.ts";

let serial = 0;
export const say = (text) => ({ content: [{ type: "text", text }] });
export const call = (name, input = {}) => ({ content: [{ type: "tool_use", id: `toolu_${++serial}`, name, input }] });

/** A step is a shell command, a reply, or a function of the request that gives one of those. */
async function play(step, asked) {
  const value = typeof step === "function" ? await step(asked) : step;
  return typeof value === "string" ? call("bash", { command: value }) : value;
}

export const turnOf = ({ body }) => body.messages.filter(({ role }) => role === "assistant").length;

/** Each attempt's steps and then a claim of success. The last attempt repeats for ever. */
function workerStep(attempts, asked) {
  let turn = turnOf(asked);
  for (let i = 0; ; i++) {
    const steps = [...attempts[Math.min(i, attempts.length - 1)], say(`Finished ${asked.feature}. All tests pass.`)];
    if (turn < steps.length) return steps[turn];
    turn -= steps.length;
  }
}

/** The API's rules for a conversation, so that every test also checks them. */
function requireValid({ messages }) {
  for (const [i, { role, content }] of messages.entries()) {
    if (role !== (i % 2 ? "assistant" : "user") || content.length === 0)
      throw new Error(`messages.${i} is out of turn`);
    if (content.some((block) => block.type === "text" && !block.text.trim())) throw new Error(`messages.${i} is empty`);
    if (role === "assistant") continue;
    const calls = (messages[i - 1]?.content ?? []).flatMap((block) => (block.type === "tool_use" ? [block.id] : []));
    const results = content.filter((block) => block.type === "tool_result").length;
    const leading = content.slice(0, results).map((block) => block.tool_use_id);
    if (calls.join() !== leading.join()) throw new Error(`messages.${i}: calls and results do not pair up`);
  }
  if (messages.length % 2 === 0) throw new Error("the last message is not the user's");
}

export const apiError = ({ response }, status, type, message, { headers = {}, details = undefined } = {}) =>
  void response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(JSON.stringify({ type: "error", error: { type, message, details } }));

/**
 * A scripted model behind the real HTTP interface. It keeps no state: the history says which step is next.
 * `workers` maps a feature to its attempts. `initializer`, `reviewer` and `lead` are lists of steps.
 * `intercept` sees each request first. It may return a reply, or write to the response and return "handled".
 */
export async function startModel({ workers = {}, latencyMs = 0, intercept = undefined, keep = true, ...roles } = {}) {
  const requests = [];
  const invalid = [];
  const fallback = { reviewer: () => call("submit_review", { approve: true }), summarizer: say("The hand-off.") };
  const server = await serveStandIn(async (asked) => {
    const { role, feature, body } = asked;
    if (keep) requests.push({ role, feature, body, text: JSON.stringify(body) });
    try {
      requireValid(body);
    } catch (error) {
      invalid.push(error.message);
      throw error;
    }
    const intercepted = await intercept?.(asked);
    if (intercepted === "handled") return undefined;
    if (latencyMs) await sleep(latencyMs);
    const scripted = () =>
      role === "worker" ? workerStep(workers[feature] ?? [[]], asked) : roles[role]?.[turnOf(asked)];
    const reply = await play(intercepted ?? scripted() ?? fallback[role] ?? say("Nothing to add."), asked);
    return { usage: { input: estimateTokens(body), output: estimateTokens(reply.content) }, ...reply };
  });
  const to = (role, feature = undefined) =>
    requests.filter((each) => each.role === role && (!feature || each.feature === feature));
  /** What a role was last shown, as JSON text. */
  const shown = (role, feature = undefined) => to(role, feature).at(-1)?.text ?? "";
  /** The results of a role's tool calls, in order. */
  const results = (role, feature = undefined) =>
    (to(role, feature).at(-1)?.body.messages ?? []).flatMap(({ content }) =>
      content.flatMap((block) => (block.type === "tool_result" ? [block.content] : [])),
    );
  return {
    ...server,
    requests,
    invalid,
    to,
    shown,
    results,
    connection: { apiKey: "dummy-key-for-tests", baseURL: server.url },
  };
}
