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
