/** Bad input, found before any spend. The message names the cause and the next step. */
export class Refusal extends Error {
  override name = "Refusal";
}

/** The run cannot go on until a person does what the message says. Nothing is lost. */
export class Pause extends Error {
  override name = "Pause";
}

/** A job was told to stop early. It costs no attempt. */
export class Interrupted extends Error {
  override name = "Interrupted";
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;
