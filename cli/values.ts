import { InvalidArgumentError } from "commander";

export function number(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (!text.trim() || !Number.isFinite(value)) throw new InvalidArgumentError("It must be a number.");
  return value;
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
