import { posix } from "node:path";
import { isInSource, isTestCase, matcher, soundsLikeTest } from "./conventions.ts";

const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|c|cc|cpp|h|java|php|pl|lua)$/;
const RUNS_NEXT_WORD =
  /^(node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|lua|run|--config|--require|--import|--loader)$/;
const PACKAGE_RUNNER = /^(npm|pnpm|yarn|bun|turbo|lerna|nx|run-[sp]|npm-run-all|concurrently|--run)$/;
const INCLUDES_NEXT_WORD = /^(\.|source|-?include|sinclude)$/;
const SUPPORT = /(^|\/)(scripts?|tools?|ci|\.?config)\/|(?<![a-z])(test|spec|setup|runner|harness)|\.sh$/i;
const TEST_TALK = /(?<![.\w])((py|unit|vi)?tests?|specs?|assert\w*|expect\w*|jest|mocha|fail\w*)(?![a-z])/i;
const DEFAULT_FILES: Readonly<Record<string, string[]>> = {
  make: ["GNUmakefile", "makefile", "Makefile"],
  just: ["justfile", "Justfile"],
  task: ["Taskfile.yml"],
  rake: ["Rakefile"],
};

export interface Tree {
  paths: ReadonlySet<string>;
  read(path: string): Promise<string>;
}

/** What a command runs, as far as can be told from reading it. The program under test is left out. */
export interface Reach {
  /** They include files that do not exist yet. */
  files: Set<string>;
  /** Script names, by `package.json`. They include hooks that do not exist yet. */
  scripts: Map<string, Set<string>>;
}

/** A shell text's simple commands, each as its words. */
export const commandsIn = (text: string): string[][] =>
  text
    .replace(/(^|\s)#.*/g, "")
    .replace(/\$\(dirname [^)]*\)|\$\{?\w+\}?(?=\/)/g, ".")
    .split(/[;&|\n()`]+/)
    .map((command) =>
      command
        .replace(/["']/g, "")
        .split(/[\s=<>,]+/)
        .filter(Boolean),
    );

export function parseManifest(
  text: string | undefined,
): Record<string, unknown> & { scripts?: Record<string, unknown> } {
  try {
    return Object(JSON.parse(text?.replace(/^\ufeff/, "") ?? ""));
  } catch {
    return {};
  }
}

/** Whether a file that a command names judges the work, as opposed to being the work. */
async function isHarness(path: string, words: readonly string[], position: number, tree: Tree): Promise<boolean> {
  if (isInSource(path)) return isTestCase(path) || /test.*\.sh$/.test(path);
  if (posix.basename(path) === "package.json") return false;
  if (!CODE.test(path)) return true;
  const before = words.slice(0, position).findLast((word) => RUNS_NEXT_WORD.test(word) || !word.startsWith("-"));
  if (before !== undefined && !RUNS_NEXT_WORD.test(before)) return soundsLikeTest(path);
  return soundsLikeTest(path) || SUPPORT.test(path) || TEST_TALK.test(await tree.read(path));
}

export async function reachOf(command: string, tree: Tree): Promise<Reach> {
  const reach: Reach = { files: new Set(), scripts: new Map() };
  const manifests = [...tree.paths].filter((path) => posix.basename(path) === "package.json");
  const resolve = (word: string, folders: readonly string[]): string[] =>
    folders.map((folder) => posix.join(folder, word)).filter((path) => tree.paths.has(path));

  async function followFile(path: string, folder: string): Promise<void> {
    if (reach.files.has(path)) return;
    reach.files.add(path);
    const text = await tree.read(path);
    const folders = [folder, posix.dirname(path)];
    if (!CODE.test(path)) return /\.(json|lock|txt|md|xml|csv)$/.test(path) ? undefined : followShell(text, folders);
    for (const [, literal = ""] of text.matchAll(/["'`]([\w./-]{2,200})["'`]/g)) {
      const found = ["", ".js", ".mjs", ".cjs", ".ts"].flatMap((ending) => resolve(literal + ending, folders));
      for (const next of found) if (SUPPORT.test(next) && !isInSource(next)) await followFile(next, folder);
    }
  }

  async function followScripts(words: readonly string[]): Promise<void> {
    const isNamed = (name: string): boolean =>
      words.some(
        (word) =>
          word === name ||
          (word === "t" && name === "test") ||
          (word.endsWith("*") && name.startsWith(word.replace(/\*+$/, ""))),
      );
    for (const manifest of manifests) {
      const scripts = Object(parseManifest(await tree.read(manifest)).scripts);
      const reached = reach.scripts.get(manifest) ?? new Set();
      reach.scripts.set(manifest, reached);
      for (const name of Object.keys(scripts)
        .filter(isNamed)
        .flatMap((own) => [own, `pre${own}`, `post${own}`])) {
        if (reached.has(name)) continue;
        reached.add(name);
        await followShell(String(scripts[name] ?? ""), [posix.dirname(manifest)]);
      }
    }
  }

  async function followWord(words: readonly string[], position: number, folders: readonly string[]): Promise<void> {
    const word = words[position]?.replace(/^@/, "") ?? "";
    const isTool = Object.hasOwn(DEFAULT_FILES, word);
    const names = isTool ? (DEFAULT_FILES[word] ?? []) : [word];
    const paths = names.flatMap((name) => folders.map((folder) => posix.join(folder, name)));
    for (const path of paths) {
      if (tree.paths.has(path)) {
        if (await isHarness(path, words, position, tree)) await followFile(path, folders[0] ?? ".");
      } else if (isTool || INCLUDES_NEXT_WORD.test(words[position - 1] ?? "")) {
        // It would be picked up if it were added.
        reach.files.add(path);
      } else if (soundsLikeTest(path) || (words[0] === "for" && path.includes("*"))) {
        // A glob or a folder.
        const isMeant = matcher([path]);
        for (const each of tree.paths) if (isMeant(each) && !isInSource(each)) reach.files.add(each);
      }
    }
  }

  async function followShell(text: string, start: readonly string[]): Promise<void> {
    const folders = [...start];
    for (const words of commandsIn(text)) {
      if (words.some((word) => PACKAGE_RUNNER.test(word))) await followScripts(words);
      for (const [position, word] of words.entries()) {
        if (["cd", "-C"].includes(words[position - 1] ?? "")) folders.push(posix.join(folders[0] ?? ".", word));
      }
      for (const position of words.keys()) await followWord(words, position, folders);
    }
  }

  await followShell(command, ["."]);
  return reach;
}
