import { Refusal } from "../protocols/errors.ts";
import type { Settings } from "../protocols/settings.ts";
import { dollars, oneLine } from "../protocols/text.ts";
import type { Connection } from "../workers/models/anthropic.ts";
import type { Models, ModelsOptions } from "../workers/models/models.ts";
import { ModelError } from "../workers/models/provider.ts";

const NO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** A notice for each model in use that has no known price. */
export async function unpricedModels(
  { models, fallbackModel, prices }: Settings,
  others: readonly string[],
): Promise<string[]> {
  const { ESTIMATED_RATE, priceOf } = await import("../workers/models/prices.ts");
  const rate = `${dollars(ESTIMATED_RATE.input)} in and ${dollars(ESTIMATED_RATE.output)} out per million tokens`;
  return [...new Set([...Object.values(models), ...(fallbackModel ? [fallbackModel] : []), ...others])]
    .filter((model) => priceOf(model, NO_USAGE, prices).estimated)
    .map(
      (model) =>
        `${model} has no known price, so its spend is an estimate at ${rate}. Give the real one under "prices" in coppice.json.`,
    );
}

/**
 * Loads the SDK, which is slow, and makes one free request to see that the API can be used.
 * A run that has spent before has seen it work, and waits out an outage instead of refusing.
 */
export async function connect(
  options: Omit<ModelsOptions, "provider">,
  connection: Connection,
  hasWorked: boolean,
  signal: AbortSignal,
): Promise<Models> {
  const [{ anthropicProvider }, { Models }] = await Promise.all([
    import("../workers/models/anthropic.ts"),
    import("../workers/models/models.ts"),
  ]);
  const models = new Models({ ...options, provider: anthropicProvider(connection) });
  await models.verify(options.settings.models.worker, signal).catch((error) => {
    if (!(error instanceof ModelError)) throw error;
    const cause = options.secrets.redact(oneLine(error.message, 300));
    if (error.fault === "credentials")
      throw new Refusal(
        `The API cannot be used: ${cause}. Set ANTHROPIC_API_KEY to a working key, or try \`coppice demo\`, which needs none.`,
      );
    if (!hasWorked) throw new Refusal(`The API cannot be reached: ${cause}. Check the network and ANTHROPIC_BASE_URL.`);
  });
  return models;
}
