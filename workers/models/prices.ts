import { calcPrice } from "@pydantic/genai-prices";
import type { Settings } from "../../protocols/settings/settings.ts";
import { estimateTokens, type Usage } from "../../protocols/transcript.ts";
import type { ModelReply, ModelRequest, Price } from "./provider.ts";
import { routeOf } from "./routes.ts";

/** Dollars per million tokens for a model with no known price: above every current model. */
export const ESTIMATED_RATE = { input: 15, output: 75 };

type Rate = NonNullable<Settings["prices"]>[string];

function atRate(usage: Usage, { input, output, cacheRead = input * 0.1, cacheWrite = input * 1.25 }: Rate): number {
  return (
    (usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite) / 1e6
  );
}

export function priceOf(
  model: string,
  usage: Usage,
  { prices = {}, providers }: Pick<Settings, "prices" | "providers"> = {},
): Price {
  const own = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (own) return { usd: atRate(usage, own), estimated: false };
  const tokens = {
    input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.output,
  };
  const route = routeOf(model, { providers });
  const seller =
    route.provider === "compatible" ? { providerApiUrl: route.server.baseUrl } : { providerId: "anthropic" };
  const known = calcPrice(tokens, route.name, seller);
  return known ? { usd: known.total_price, estimated: false } : { usd: atRate(usage, ESTIMATED_RATE), estimated: true };
}

/** A server that reports no usage must not mean an unlimited budget, so then the usage is guessed. */
export function costOf(
  { model, prefix, turns }: ModelRequest,
  reported: Usage,
  reply: ModelReply | undefined,
  settings: Settings,
): Price & { usage: Usage } {
  const isGuess = Object.values(reported).every((tokens) => !tokens);
  const usage = isGuess
    ? { ...reported, input: estimateTokens([prefix, turns]), output: estimateTokens(reply?.content ?? []) }
    : reported;
  const { usd, estimated } = reply?.price ?? priceOf(model, usage, settings);
  return { usage, usd, estimated: estimated || (isGuess && usd > 0) };
}
