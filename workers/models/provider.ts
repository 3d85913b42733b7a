import type { Role } from "../../protocols/settings/settings.ts";
import type { Block, Prefix, Turn, Usage } from "../../protocols/transcript.ts";

export interface ModelRequest {
  role: Role;
  feature?: string;
  model: string;
  /** The same for each request of one conversation. */
  conversation: string;
  prefix: Prefix;
  turns: readonly Turn[];
  /** Nothing will follow these turns, so writing them to the cache would be wasted. */
  isLast?: boolean;
}

/** They let a gateway, or a test, tell whose request it is. */
export const headersOf = ({ role, feature }: ModelRequest): Record<string, string> => ({
  "x-coppice-role": role,
  ...(feature && { "x-coppice-feature": feature }),
});

export interface ModelReply {
  content: Block[];
  stop: string;
  usage: Usage;
  /** From a provider that knows better than the price list. */
  price?: Price;
}

export interface Price {
  usd: number;
  estimated: boolean;
}

export interface ModelFacts {
  /** It keeps its own conversation within its window. */
  compactsItself?: boolean;
  contextTokens?: number;
  maxOutputTokens?: number;
}

export type ModelFault =
  /** Worth trying again. */
  | "rate_limit"
  | "overload"
  | "unreachable"
  /** The request must change. */
  | "too_long"
  | "rejected"
  /** Only a person can help. */
  | "credentials"
  | "spend_limit"
  | "unknown_model"
  | "unusable";

export class ModelError extends Error {
  readonly fault: ModelFault;
  readonly retryAfterMs: number | undefined;

  constructor(fault: ModelFault, message: string, retryAfterMs?: number) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = retryAfterMs;
  }
}

export interface SendOptions {
  maxOutputTokens: number;
  signal: AbortSignal;
  /** The response has begun: its input is paid for, and cached. */
  onStart: (usage: Usage) => void;
}

/** One try at one request. Both methods throw `ModelError`. */
export interface Provider {
  send(request: ModelRequest, options: SendOptions): Promise<ModelReply>;
  /** Costs nothing, and shows whether the server and the credentials work. */
  describe(model: string, signal: AbortSignal): Promise<ModelFacts>;
  /** What to do about each fault that only a person can mend. */
  readonly remedies: Partial<Record<ModelFault, string>>;
  /** Frees what it holds for a conversation. */
  end?(conversation: string): Promise<void>;
}

/** What an HTTP error means, as both APIs use them. */
export function faultOfStatus(status: number, message: string): ModelFault {
  const isOutOfMoney = status === 400 && /credit balance|usage limits?|spend(ing)? limit/i.test(message);
  if (status === 402 || isOutOfMoney) return "spend_limit";
  if (status === 401 || status === 403) return "credentials";
  if (status === 404) return "unknown_model";
  if (status === 429) return "rate_limit";
  if (status === 413 || (status === 400 && /too long|context.(window|length|limit|size)/i.test(message)))
    return "too_long";
  return status >= 500 || [408, 409, 499].includes(status) ? "overload" : "rejected";
}

export function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after");
  const ms = after ? Number(after) * 1000 || Date.parse(after) - Date.now() : 0;
  return ms > 0 ? ms : undefined;
}
