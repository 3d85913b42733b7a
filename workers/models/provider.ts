import type { Usage } from "../../protocols/events.ts";
import type { Role } from "../../protocols/settings.ts";
import type { Block, Prefix, Turn } from "../../protocols/transcript.ts";

export interface ModelRequest {
  role: Role;
  feature?: string;
  model: string;
  prefix: Prefix;
  turns: readonly Turn[];
  /** Nothing will follow these turns, so writing them to the cache would be wasted. */
  isLast?: boolean;
}

export interface ModelReply {
  content: Block[];
  stop: string;
  usage: Usage;
}

export interface ModelFacts {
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
  | "not_an_api";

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
}
