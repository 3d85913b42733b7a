import { isUtf8 } from "node:buffer";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { isWithin, realPath } from "../../../host/files/fs.ts";
import type { CommandRunner } from "../../../host/sandbox/command-runner.ts";
import { pathInside, pathOutside } from "../../../host/sandbox/policy.ts";
import type { Secrets } from "../../../host/secrets.ts";
import { quote } from "../../../protocols/text.ts";
import { defineTool, type Tool, ToolError } from "../tool.ts";
import { type FileSource, MAX_FILE_BYTES, MAX_SEARCH_BYTES, notFound, readingTools } from "./read-search.ts";
import { MAX_OLD_CHARACTERS, replaceText } from "./replace.ts";
import { rewrite } from "./rewrite.ts";
import { Seen } from "./seen.ts";

const write = defineTool({
  name: "write",
  description:
    'Creates a file and its folders, or replaces one and keeps its line ends. For part of a file use edit. Example: {"path":"src/a.js","content":"export const a = 1;\\n"}',
  input: z.object({ path: z.string().min(1), content: z.string() }),
  repeatable: true,
});

const edit = defineTool({
  name: "edit",
  description:
    'Replaces text that occurs once in a file. Read the file first; for a new one use write. Example: {"path":"src/a.js","old":"a = 1","new":"a = 2"}',
  input: z.object({
    path: z.string().min(1),
    old: z.string().min(1).max(MAX_OLD_CHARACTERS),
    new: z.string(),
    all: z.boolean().default(false).describe("Replace every occurrence"),
  }),
});

function asText(path: string, bytes: Buffer): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();
  throw new ToolError(
    "not_utf8",
    `${path} is not UTF-8 text, and this tool would damage it.`,
    "Change it with a command such as LC_ALL=C sed. To replace all of it, remove it first.",
  );
}

function cutShort(status: number): never {
  throw new ToolError("cut_short", `Reading was stopped, with exit status ${status}.`, "Try again.");
}

/** Read, search, write and edit in a worktree. `readable` names what else may be read. */
export function fileTools(runner: CommandRunner, readable: readonly string[], secrets: Secrets): Tool[] {
  const { cwd, pathMap } = runner;
  const root = pathOutside(cwd, pathMap);
  const seen = new Seen();

  /** Links are followed on the host. One can be swapped at any time, so only a script in the sandbox opens the result. */
  function locate(path: string, allowed: readonly string[]): string {
    let real: string;
    try {
      real = realPath(pathOutside(resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path), pathMap));
    } catch {
      throw notFound(path);
    }
    if (allowed.some((folder) => isWithin(real, folder)) && !isWithin(real, join(root, ".git")))
      return pathInside(real, pathMap);
    throw new ToolError("outside_worktree", `${path} leads outside your worktree.`, "Use a path relative to its root.");
  }

  async function load(file: string): Promise<Buffer | undefined> {
    const bytes = await runner.helper(`[ -f ${quote(file)} ] && head -c ${MAX_FILE_BYTES + 1} ${quote(file)}`, {
      onFailure: (_, status) => (status === 1 ? undefined : cutShort(status)),
    });
    if (bytes && bytes.length > MAX_FILE_BYTES)
      throw new ToolError("too_large", "The file is over 8 MB.", "Use bash with head, grep or sed.");
    return bytes;
  }

  async function save(file: string, old: Buffer | undefined, content: string): Promise<void> {
    seen.requireNoCopiedPlaceholder(content, old?.toString());
    const [target, folder] = [file, dirname(file)].map(quote);
    // A link to a file that does not exist yet has no real path to judge.
    await runner.helper(`[ ! -L ${target} ] && { [ -d ${folder} ] || mkdir -p ${folder}; } && cat > ${target}`, {
      input: content,
      onFailure(output): never {
        throw new ToolError("not_writable", output.trim() || "It is a broken link.", "Check the path with ls -l.");
      },
    });
  }

  const source: FileSource = {
    async read(path: string): Promise<string> {
      const file = locate(path, [root, ...readable]);
      const content =
        (await load(file)) ?? (await runner.helper(`cd ${quote(file)} && ls -Ap`, { onFailure: () => undefined }));
      if (!content) throw notFound(path);
      return content.toString();
    },
    async grep(options: string[], paths: string[]): Promise<string> {
      const args = ["grep", "--untracked", ...options, "--", ...paths].map(quote).join(" ");
      const search = `git ${args} | head -c ${MAX_SEARCH_BYTES}`;
      return (await runner.helper(search, { onFailure: (_, status) => cutShort(status) })).toString();
    },
    onShown: (path, reading) => seen.note(locate(path, [root, ...readable]), reading),
  };

  return [
    ...readingTools(source, secrets),
    write(async ({ path, content }) => {
      const file = locate(path, [root]);
      const old = await load(file);
      await save(file, old, old?.length ? rewrite(asText(path, old), content, secrets, seen.linesRead(file)) : content);
      seen.noteWritten(file);
      return `Wrote ${path}.`;
    }),
    edit(async ({ path, old, new: replacement, all }) => {
      const file = locate(path, [root]);
      const bytes = await load(file);
      if (!bytes) throw notFound(path);
      await save(file, bytes, replaceText(asText(path, bytes), old, replacement, all));
      return `Edited ${path}.`;
    }),
  ];
}
