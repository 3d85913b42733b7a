import type { Role } from "../../protocols/settings/settings.ts";
import type { Block, Prefix, Turn, Usage } from "../../protocols/transcript.ts";
import type { ModelFault } from "./faults.ts";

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
