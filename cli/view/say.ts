import { printable } from "../../protocols/text/format.ts";

/** Prints a line that may hold anyone's text. */
export const say = (text: string): void => void process.stdout.write(`${printable(text)}\n`);
