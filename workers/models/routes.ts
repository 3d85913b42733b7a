import { AGENT, type Settings } from "../../protocols/settings/settings.ts";
import type { Server } from "./openai.ts";

/** Who answers for a model's id, and what they call it. */
export type Route = { name: string } & (
  | { provider: "anthropic" }
  | { provider: "agent" }
  | { provider: "compatible"; server: Server }
);

/** `agent:claude` is an outside agent, and `local:qwen3` a model of the provider `local`. All else is the Messages API's. */
export function routeOf(model: string, { providers }: Pick<Settings, "providers">): Route {
  if (model.startsWith(AGENT)) return { provider: "agent", name: model.slice(AGENT.length) };
  const openai = { baseUrl: process.env.OPENAI_BASE_URL || "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY" };
  const found = Object.entries({ openai, ...providers }).find(([prefix]) => model.startsWith(`${prefix}:`));
  return found
    ? { provider: "compatible", server: found[1], name: model.slice(found[0].length + 1) }
    : { provider: "anthropic", name: model };
}
