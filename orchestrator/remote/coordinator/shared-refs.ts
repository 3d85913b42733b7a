import { hostname } from "node:os";
import { isAbsolute, resolve } from "node:path";
import pLimit from "p-limit";
import { digestOf } from "../../../host/digest.ts";
import { GitError } from "../../../host/git/git.ts";
import { Refusal } from "../../../protocols/errors.ts";
import { notice } from "../../../protocols/journal/events.ts";
import { oneLine } from "../../../protocols/text.ts";
import type { LiveRun } from "../../engine/context.ts";
import type { Resources } from "../../engine/create-context.ts";
import { GitRemote } from "../git-remote.ts";

const REFS_PER_PUSH = 500;

/** The coordinator's refs on the git remote. Each stays only while a job needs it. */
export class SharedRefs {
  readonly remote: GitRemote;
  readonly namespace: string;
  readonly #inTurn = pLimit(1);
  /** How many jobs need each ref that is there. */
  readonly #users = new Map<string, number>();

  private constructor(remote: GitRemote, run: string) {
    this.remote = remote;
    // Two clones can have runs of the same name.
    this.namespace = `refs/coppice/${run}-${digestOf(remote.repository.commonDir + hostname()).slice(0, 8)}`;
  }

  /** Clears what a killed coordinator left, and shows that the remote takes pushes. */
  static async open(
    { repository, settings, facts: { secrets } }: Resources,
    { state, record }: LiveRun,
    signal: AbortSignal,
  ): Promise<SharedRefs> {
    const { remote: given = "" } = settings;
    const named = (await repository.git.text(["remote", "get-url", "--push", given], { allow: [2] })) || given;
    const url = named.includes(":") || isAbsolute(named) ? named : resolve(repository.root, named);
    const tell = (text: string): void => record(notice(secrets.redact(text)));
    const sharedRefs = new SharedRefs(new GitRemote(repository, url, tell), state.header.id);
    try {
      await sharedRefs.sweep(signal);
      await sharedRefs.put([state.tip], signal);
      return sharedRefs;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      throw new Refusal(
        `The git remote cannot be used: ${oneLine(secrets.redact(error.stderr), 400)}\nName one that all machines can push to with --remote.`,
      );
    }
  }

  /** For other machines, who bring their own credentials. */
  get address(): string {
    return this.remote.url.replace(/^(https?:\/\/)[^/]*@/, "$1").replace(/^(\w+:\/\/[^:/@]*):[^/]*@/, "$1@");
  }

  refOf(commit: string): string {
    return `${this.namespace}/commits/${commit}`;
  }

  put(commits: readonly string[], signal: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      signal.throwIfAborted();
      const missing = commits.filter((commit) => !this.#users.has(this.refOf(commit)));
      const wanted = commits.map((commit) => this.refOf(commit));
      // Old refs go with a push that is needed anyway.
      const unused = [...this.#users]
        .filter(([ref, users]) => missing.length > 0 && users === 0 && !wanted.includes(ref))
        .slice(0, REFS_PER_PUSH);
      for (const [ref] of unused) this.#users.delete(ref);
      await this.remote.push(
        [...missing.map((commit) => `${commit}:${this.refOf(commit)}`), ...unused.map(([ref]) => `:${ref}`)],
        signal,
      );
      for (const ref of wanted) this.#users.set(ref, (this.#users.get(ref) ?? 0) + 1);
    });
  }

  /** Also takes refs that a machine made. */
  release(refs: readonly string[]): void {
    for (const ref of refs) this.#users.set(ref, Math.max(0, (this.#users.get(ref) ?? 0) - 1));
  }

  async sweep(signal: AbortSignal): Promise<void> {
    const refs = await this.remote.refsUnder(this.namespace, signal);
    await this.remote.push(
      refs.map((ref) => `:${ref}`),
      signal,
    );
  }
}
