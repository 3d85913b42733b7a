import { RequestError } from "@agentclientprotocol/sdk";
import { afterAwake } from "../../host/clock.ts";
import type { Launcher } from "../../project/environment/outside-programs.ts";
import { messageOf } from "../../protocols/errors.ts";
import { AGENT, type Settings } from "../../protocols/settings/settings.ts";
import { bothEnds, paragraphs } from "../../protocols/text.ts";
import { type Block, estimateTokens, type ToolSpec, type Turn } from "../../protocols/transcript.ts";
import { ModelError } from "../models/faults.ts";
import { priceOf } from "../models/prices.ts";
import type { ModelFacts, ModelReply, ModelRequest, Provider, SendOptions } from "../models/provider.ts";
import { asData } from "../roles/prompt.ts";
import { programOf } from "./known.ts";
import { Session } from "./session.ts";
import { SERVER_NAME } from "./tool-server.ts";

const START_MS = 120_000;
const STEP_MS = 20 * 60_000;
const MAX_HISTORY = 200_000;
/** Until an agent says what it has spent, it is taken to be this model. */
const PRICED_AS = "claude-opus-5-5";
const STOPS: Record<string, string> = { max_turn_requests: "pause_turn", cancelled: "pause_turn" };
const HOW = `Work only through the tools of the MCP server "${SERVER_NAME}". They act on the project; your own tools and folder do not reach it.`;

interface Live {
  session: Session;
  turns: number;
  tokens: number;
  usd: number;
}

function textIn(block: Block): string[] {
  if (block.type === "tool_use") return [`[called ${block.name} ${JSON.stringify(block.input)}]`];
  return block.type === "text" ? [block.text] : block.type === "tool_result" ? [String(block.content)] : [];
}

const textOfTurn = (turn: Turn | undefined): string => paragraphs(...(turn?.content ?? []).flatMap(textIn));

/** A new session gets the transcript as text, so any agent can go on after a crash or in a later attempt. */
function opening({ prefix, turns: [task, ...rest] }: ModelRequest): string {
  const history = rest.slice(0, -1).map((turn) => `${turn.role === "user" ? "Answer" : "You"}: ${textOfTurn(turn)}`);
  return paragraphs(
    ...prefix.system,
    HOW,
    textOfTurn(task),
    rest.length > 0 &&
      `You have begun:\n${asData("history", bothEnds(history.join("\n\n"), MAX_HISTORY))}\nThe answer to your last step:`,
    textOfTurn(rest.at(-1)),
  );
}

function faultOf(error: unknown, complaint: string): ModelError {
  const message =
    error instanceof RequestError
      ? `${error.message} ${JSON.stringify(error.data) ?? ""}`
      : complaint || messageOf(error);
  if (/authenticat|not logged in|\/login|api key/i.test(message)) return new ModelError("credentials", message);
  if (/billing|credit balance/i.test(message)) return new ModelError("spend_limit", message);
  return new ModelError(/limit|overloaded|quota|capacity/i.test(message) ? "rate_limit" : "unusable", message);
}

/**
 * An ACP agent in the place of a model. Its calls to Coppice's tools become replies and their results go back,
 * so the loop, the sandbox, the caps and the transcript are those of any other agent.
 */
export function agentProvider(agent: string, settings: Settings, launch: Launcher): Provider {
  const { from, ...program } = programOf(agent, settings);
  const model = AGENT + agent;
  const hasOwnPrice = Object.hasOwn(settings.prices ?? {}, model);
  const live = new Map<string, Live>();

  /** A session that fails, or takes too long, is closed. */
  async function guarded<T>(session: Session, signal: AbortSignal, ms: number, work: () => Promise<T>): Promise<T> {
    const close = (): void => void session.close();
    const cancelTimeout = afterAwake(ms, close);
    signal.addEventListener("abort", close);
    try {
      signal.throwIfAborted();
      return await work();
    } catch (error) {
      const complaint = await session.close();
      signal.throwIfAborted();
      throw faultOf(error, complaint);
    } finally {
      cancelTimeout();
      signal.removeEventListener("abort", close);
    }
  }

  async function start(tools: readonly ToolSpec[], signal: AbortSignal): Promise<Session> {
    const session = new Session(launch(program));
    await guarded(session, signal, START_MS, () => session.open(tools));
    return session;
  }

  async function end(conversation: string): Promise<void> {
    const ending = live.get(conversation);
    live.delete(conversation);
    await ending?.session.close();
  }

  return {
    end,
    remedies: {
      credentials: "Log in with the agent's own program, or pass it a key with --agent-env NAME",
      spend_limit: "Add credit to the agent's account",
      unusable: from
        ? `See that it works by itself. It is installed with: npm install --global ${from}`
        : 'It must speak ACP, and be on PATH or under the setting "readPaths"',
    },

    async send(request: ModelRequest, { signal }: SendOptions): Promise<ModelReply> {
      const { conversation, prefix, turns } = request;
      // A session that has missed a turn, such as one that a fallback model took, cannot go on.
      if (live.get(conversation)?.turns !== turns.length - 1) await end(conversation);
      const earlier = live.get(conversation);
      const { session, ...before } = earlier ?? { session: await start(prefix.tools, signal), tokens: 0, usd: 0 };
      const isError = turns.at(-1)?.content.some((block) => block.type === "tool_result" && block.is_error) ?? false;
      live.delete(conversation);
      const { content, stop } = await guarded(session, signal, STEP_MS, () =>
        session.step(earlier ? textOfTurn(turns.at(-1)) : opening(request), isError),
      );

      const tokens = session.tokens || estimateTokens([prefix, turns]);
      const cacheRead = Math.min(before.tokens, tokens);
      const usage = { input: 0, output: estimateTokens(content), cacheRead, cacheWrite: tokens - cacheRead };
      // What the agent reports at the end of a turn settles the estimates before it.
      const reported = !hasOwnPrice && stop !== "tool_use" && session.usd !== undefined && session.usd - before.usd;
      const usd = reported === false ? priceOf(hasOwnPrice ? model : PRICED_AS, usage, settings).usd : reported;
      live.set(conversation, { session, turns: turns.length + 1, tokens, usd: before.usd + usd });
      return { content, stop: STOPS[stop] ?? stop, usage, price: { usd, estimated: !hasOwnPrice } };
    },

    async describe(_: string, signal: AbortSignal): Promise<ModelFacts> {
      await (await start([], signal)).close();
      return { compactsItself: true };
    },
  };
}
