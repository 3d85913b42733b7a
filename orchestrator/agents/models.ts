import type { Launcher } from "../../project/environment/outside-programs.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import { AGENT, type Settings } from "../../protocols/settings/settings.ts";
import { dollars, list } from "../../protocols/text.ts";
import { NO_USAGE } from "../../protocols/transcript.ts";
import type { Connection } from "../../workers/models/anthropic.ts";
import type { Models, ModelsOptions } from "../../workers/models/models.ts";
import { Providers } from "../../workers/models/providers.ts";
import { routeOf } from "../../workers/models/routes.ts";
import { programOf } from "../../workers/outside/known.ts";

export const ownModel = ({ agent, model }: Feature): string | undefined => (agent ? AGENT + agent : model);

export const modelsInUse = ({ models, fallbackModel }: Settings, features: readonly Feature[] = []): string[] =>
  [...new Set([models.worker, ...Object.values(models), fallbackModel, ...features.map(ownModel)])].flatMap(
    (model) => model ?? [],
  );

function billingOf(model: string, settings: Settings): string {
  const route = routeOf(model, settings);
  if (route.provider === "anthropic") return "is billed to your Anthropic credentials";
  if (route.provider === "compatible") {
    const { baseUrl, keyVariable } = route.server;
    return `goes to ${URL.canParse(baseUrl) ? new URL(baseUrl).origin : "its server"}, ${keyVariable ? `billed to the key in ${keyVariable}` : "with no key"}`;
  }
  const { owned, passed } = programOf(route.name, settings);
  const login = owned.length > 0 ? `its own log-in in ${list(owned)}` : "no log-in";
  const keys = passed.length > 0 ? `your ${list(passed)}` : "none of your keys";
  return `gets ${login} and ${keys}, and its maker bills that account. Coppice can only estimate what it spends`;
}

/** Who is billed for what, once that is more than the Anthropic API. */
export function billingNotices(settings: Settings, models: readonly string[]): string[] {
  if (models.every((model) => routeOf(model, settings).provider === "anthropic")) return [];
  const bills = models.map((model) => billingOf(model, settings));
  return [...new Set(bills)].map((bill) => `${list(models.filter((_, i) => bills[i] === bill))}: ${bill}.`);
}

/** A notice for each model that has no known price. */
export async function unpricedModels(settings: Settings, models: readonly string[]): Promise<string[]> {
  const { ESTIMATED_RATE, priceOf } = await import("../../workers/models/prices.ts");
  const rate = `${dollars(ESTIMATED_RATE.input)} in and ${dollars(ESTIMATED_RATE.output)} out per million tokens`;
  return models
    .filter((model) => !model.startsWith(AGENT) && priceOf(model, NO_USAGE, settings).estimated)
    .map(
      (model) =>
        `${model} has no known price, so its spend is an estimate at ${rate}. Give the real one under "prices" in coppice.json.`,
    );
}

export interface Connecting extends Omit<ModelsOptions, "providers"> {
  connection: Connection;
  launch: Launcher;
  /** The default is every model that the settings name. */
  wanted?: readonly string[];
  /** A run that has seen its models work waits out an outage, and is not refused for it. */
  hasWorked?: boolean;
}

/** Loads the SDKs, which is slow, and makes one free request to each provider to see that it can be used. */
export async function connect(
  { connection, launch, wanted, hasWorked, ...options }: Connecting,
  signal: AbortSignal,
): Promise<Models> {
  const providers = new Providers(options.settings, connection, launch);
  const models = new (await import("../../workers/models/models.ts")).Models({ ...options, providers });
  const tried = new Set<unknown>();
  for (const model of wanted ?? modelsInUse(options.settings)) {
    const { provider } = await providers.of(model);
    if (!tried.has(provider)) await models.verify(model, !hasWorked, signal);
    tried.add(provider);
  }
  return models;
}
