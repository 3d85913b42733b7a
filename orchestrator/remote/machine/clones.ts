import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { digestOf } from "../../../host/digest.ts";
import { Git } from "../../../host/git/git.ts";
import { openRepository, type Repository } from "../../../host/git/repository.ts";
import { plainName, removeWorktrees } from "../../../host/worktrees/registry.ts";
import { GitRemote } from "../git-remote.ts";
import type { JobPayload } from "../job-payload.ts";
import { replicasFolder } from "./run-replica.ts";

/** A machine's own repositories, one for each remote. They have objects and no checkout, and last from run to run. */
export class Clones {
  readonly #folder: string;
  readonly #copy: { from: string; names: readonly string[] };
  readonly #opened = new Map<string, Promise<GitRemote>>();
  readonly #tell: (text: string) => void;

  /** `copy` names the files that each worktree gets, and the folder that has them. */
  constructor(folder: string, copy: { from: string; names: readonly string[] }, tell: (text: string) => void) {
    this.#tell = tell;
    this.#folder = folder;
    this.#copy = copy;
  }

  /** The repository for a job, with the commits that it needs, and the way to its remote. */
  async for({ remote: url, name, commits, state }: JobPayload, signal: AbortSignal): Promise<GitRemote> {
    const root = join(this.#folder, digestOf(url).slice(0, 10), plainName(name));
    const opening =
      this.#opened.get(root) ??
      this.#open(root, state.tip.length === 40 ? "sha1" : "sha256").then(
        (repository) => new GitRemote(repository, url, this.#tell),
      );
    this.#opened.set(root, opening);
    const remote = await opening;
    // A ref for each, so that the next fetch can say what is here already.
    await remote.fetch(
      commits.map(([commit, ref], i) => [commit, `${ref}:refs/fetched/${i}`]),
      signal,
    );
    return remote;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#opened.values()].map(async (remote) => (await remote).repository.git.close()));
  }

  async #open(root: string, format: string): Promise<Repository> {
    mkdirSync(root, { recursive: true });
    const git = new Git(root);
    await git.run(["init", "--quiet", "--template=", `--object-format=${format}`]).finally(() => git.close());
    for (const name of this.#copy.names) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      copyFileSync(join(this.#copy.from, name), join(root, name));
    }
    const repository = await openRepository(root);
    // What a killed process left: worktrees, and branches whose work is with the coordinator.
    await removeWorktrees(repository, replicasFolder(repository));
    const { commonDir } = repository;
    const locks = readdirSync(join(commonDir, "refs"), { recursive: true, encoding: "utf8" }).filter((name) =>
      name.endsWith(".lock"),
    );
    for (const path of [
      ...locks.map((name) => `refs/${name}`),
      "refs/heads/coppice-work",
      "logs/refs/heads/coppice-work",
    ])
      rmSync(join(commonDir, path), { recursive: true, force: true });
    return repository;
  }
}
