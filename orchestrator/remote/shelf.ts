import { hostname } from "node:os";
import { isAbsolute, resolve } from "node:path";
import pLimit from "p-limit";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import { oneLine } from "../../protocols/text.ts";
import { digestOf } from "../../state/plan-files.ts";
import type { Repository } from "../../state/repository.ts";
import { push } from "./transfer.ts";

const REFS_PER_PUSH = 500;

/** The coordinator's refs on the git remote. Each stays only while a job needs it. */
export class Shelf {
  readonly remote: string;
  readonly namespace: string;
  readonly #repository: Repository;
  readonly #inTurn = pLimit(1);
  /** How many jobs need each ref that is there. */
  readonly #users = new Map<string, number>();

  constructor(repository: Repository, remote: string, run: string) {
    this.#repository = repository;
    this.remote = remote;
    // Two clones can have runs of the same name.
    this.namespace = `refs/coppice/${run}-${digestOf(repository.commonDir + hostname()).slice(0, 8)}`;
  }

  /** The remote's address for other machines, who bring their own credentials. */
  async address(): Promise<string> {
    const url = await this.#repository.git.text(["ls-remote", "--get-url", "--", this.remote]);
    return url.includes(":") || isAbsolute(url)
      ? url.replace(/^(https?:\/\/)[^/]*@/, "$1").replace(/^(\w+:\/\/[^:/@]*):[^/]*@/, "$1@")
      : resolve(this.#repository.root, url);
  }

  /** Clears what a killed coordinator left, and shows that the remote takes pushes. */
  async open(base: string): Promise<void> {
    try {
      await this.sweep();
      await this.put([base]);
    } catch (error) {
      throw new Refusal(
        `The git remote cannot be used: ${oneLine(Object(error).stderr ?? messageOf(error), 400)}\nName one that all machines can push to with --remote.`,
      );
    }
  }

  refOf(commit: string): string {
    return `${this.namespace}/commits/${commit}`;
  }

  put(commits: readonly string[]): Promise<void> {
    return this.#inTurn(async () => {
      const missing = commits.filter((commit) => !this.#users.has(this.refOf(commit)));
      const wanted = commits.map((commit) => this.refOf(commit));
      // Old refs go with a push that is needed anyway.
      const unused = [...this.#users]
        .filter(([ref, users]) => missing.length > 0 && users === 0 && !wanted.includes(ref))
        .slice(0, REFS_PER_PUSH);
      await push(this.#repository, this.remote, [
        ...missing.map((commit) => `${commit}:${this.refOf(commit)}`),
        ...unused.map(([ref]) => `:${ref}`),
      ]);
      for (const [ref] of unused) this.#users.delete(ref);
      for (const ref of wanted) this.#users.set(ref, (this.#users.get(ref) ?? 0) + 1);
    });
  }

  /** Also takes refs that a machine made. */
  release(refs: readonly string[]): void {
    for (const ref of refs) this.#users.set(ref, Math.max(0, (this.#users.get(ref) ?? 0) - 1));
  }

  sweep(): Promise<void> {
    return this.#inTurn(async () => {
      const listed = await this.#repository.git.text(["ls-remote", "--", this.remote, `${this.namespace}/*`]);
      const refs = listed.split("\n").flatMap((line) => line.split("\t")[1] ?? []);
      await push(
        this.#repository,
        this.remote,
        refs.map((ref) => `:${ref}`),
      );
      this.#users.clear();
    });
  }
}
