import { printable } from "../../protocols/text.ts";

/** Prints a line that may hold anyone's text. */
export const say = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

export const printJson = (value: object): void => void process.stdout.write(`${JSON.stringify(value)}\n`);
