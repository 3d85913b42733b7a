import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { codeOf, messageOf, Refusal } from "../../protocols/errors.ts";

export const MAX_PLAN_BYTES = 50_000_000;

/** A path as a person wrote it: from `folder`, or from their home. */
export const userPath = (folder: string, path: string): string => resolve(folder, path.replace(/^~(?=\/)/, homedir()));

/** The text of a file that a person wrote, without a BOM and with plain line ends. */
export function readUserText(path: string, maxBytes: number): string {
  try {
    if (statSync(path).size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes / 1e6} MB`);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
    if (text.includes("\0")) throw new Error("it is not UTF-8 text. Save it as UTF-8");
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: "there is no such file. Check the path",
      EISDIR: "it is a folder. Name a file",
      ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text. Save it as UTF-8",
    };
    throw new Refusal(`Cannot read ${path}: ${causes[String(codeOf(error))] ?? messageOf(error)}.`);
  }
}

export function readUserJson(path: string, maxBytes: number): unknown {
  const text = readUserText(path, maxBytes);
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = messageOf(error).match(/position (\d+)/)?.[1];
    const line = position ? ` on line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new Refusal(`${path} is not valid JSON${line}: ${messageOf(error)}. Correct it and try again.`);
  }
}
