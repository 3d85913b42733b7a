import { writeFileSync } from "node:fs";
import { COLLECTOR } from "./reporting.ts";

/** How to attach to one runner. */
export interface Probe {
  /** For a runner that is known by the process's entry script. */
  entry?: RegExp;
  start?: () => void;
  /** For a runner that is known by its events. Each sees that event of every emitter, and says if it has attached. */
  events?: Record<string, (emitter: never, ...args: never[]) => boolean>;
}

const givenArguments = process.argv.slice(2);

export const hasArgument = (pattern: RegExp): boolean => givenArguments.some((word) => pattern.test(word));

/** Node with this process's options, and then `words`. */
export function nodeWith(...words: string[]): string[] {
  const options = process.env.NODE_OPTIONS?.split(` --require "${COLLECTOR}/probe.cjs"`).join("");
  return [...(options ? ["env", `NODE_OPTIONS=${options}`] : []), "node", ...process.execArgv, ...words];
}

/** This runner again, with only those of its options that `kept` names, each of which takes a value. */
export function rerunArgv(kept: RegExp): string[] {
  const isKept = (word: string, i: number): boolean =>
    kept.test(word.split("=")[0] ?? "") || kept.test(givenArguments[i - 1] ?? "");
  return nodeWith(process.argv[1] ?? "", ...givenArguments.filter(isKept));
}

/** Gives the runner more flags, in place of any that `replaced` matches. Returns the way back. */
export function addFlags(flags: string[], replaced?: RegExp): () => void {
  const isReplaced = (word = ""): boolean => replaced?.test(word) ?? false;
  const words = givenArguments.filter(
    (word, i) => !isReplaced(word) && !(/^\d+$/.test(word) && isReplaced(givenArguments[i - 1])),
  );
  words.splice(words.includes("--") ? words.indexOf("--") : words.length, 0, ...flags);
  process.argv.splice(2, Infinity, ...words);
  return () => void process.argv.splice(2, Infinity, ...givenArguments);
}

/** Runners take reporters by path. This gives a module that exports `reporter`. */
export function moduleOf(reporter: unknown, ending: "cjs" | "mjs"): string {
  const path = `${COLLECTOR}/reporter-${process.pid}.${ending}`;
  Object.defineProperty(process, Symbol.for("coppice.reporter"), { value: reporter });
  writeFileSync(
    path,
    `${ending === "cjs" ? "module.exports =" : "export default"} process[Symbol.for("coppice.reporter")];`,
  );
  return path;
}
