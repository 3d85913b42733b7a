import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn, sizeOf, unlessMissing } from "../../host/files/fs.ts";

export const runsFolder = (commonDir: string): string => join(commonDir, "coppice", "runs");

/** Where everything of one run is kept. `docs/formats.md` describes each file. */
export class RunFolder {
  readonly id: string;
  readonly path: string;
  readonly journal: string;
  readonly plan: string;
  readonly init: string;
  readonly progress: string;
  readonly status: string;
  readonly inboxes: string;

  constructor(path: string) {
    this.id = basename(path);
    this.path = path;
    this.journal = this.file("journal.jsonl");
    this.plan = this.file("feature-list.json");
    this.init = this.file("init.sh");
    this.progress = this.file("claude-progress.txt");
    this.status = this.file("status.json");
    this.inboxes = this.file("inbox");
  }

  file(...parts: string[]): string {
    return join(this.path, ...parts);
  }

  /** An agent's transcript and long outputs. */
  agent(name: string): string {
    return this.file("agents", name);
  }
}

/** The repository's runs, the most recently active first. */
export function listRunFolders(commonDir: string): RunFolder[] {
  const parent = runsFolder(commonDir);
  return namesIn(parent)
    .map((name) => new RunFolder(join(parent, name)))
    .filter(({ journal }) => unlessMissing(() => sizeOf(journal)))
    .map((folder) => ({ folder, at: statSync(folder.journal).mtimeMs }))
    .sort((a, b) => b.at - a.at)
    .map(({ folder }) => folder);
}
