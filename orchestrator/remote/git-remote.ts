import { pause } from "../../host/clock.ts";
import { resolveRef } from "../../host/git/commits.ts";
import { GitError } from "../../host/git/git.ts";
import type { Repository } from "../../host/git/repository.ts";
import { oneLine } from "../../protocols/text.ts";

const FIRST_RETRIES_MS = [200, 2000];
/** Half an hour in all. */
const OUTAGE_RETRIES_MS = [...FIRST_RETRIES_MS, 5000, ...Array<number>(180).fill(10_000)];
const PUSH = ["push", "--quiet", "--force", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const FETCH = [
  "fetch",
  "--quiet",
  "--force",
  "--no-tags",
  "--no-write-fetch-head",
  "--no-prune",
  "--no-recurse-submodules",
];

/** The ref on which a machine hands over a worker's commits. */
export const workRef = (namespace: string, claim: string, worker: string): string =>
  `${namespace}/work/${claim}/${worker}`;

/**
 * The remote that commits travel through. Once it has worked, a failure is an outage and is waited out.
 * This is Coppice's own git, since none of the user's hooks or prompts may hold up a job.
 */
export class GitRemote {
  readonly repository: Repository;
  readonly url: string;
  readonly #tell: (text: string) => void;
  #hasWorked = false;
  #isAway = false;

  constructor(repository: Repository, url: string, tell: (text: string) => void) {
    this.repository = repository;
    this.url = url;
    this.#tell = tell;
  }

  async push(refspecs: readonly string[], signal: AbortSignal): Promise<void> {
    if (refspecs.length > 0)
      await this.#patiently(() => this.repository.git.run([...PUSH, "--", this.url, ...refspecs], { signal }), signal);
  }

  /** Gets those of the commits that are missing, each by the refspec that leads to it. */
  async fetch(wanted: readonly [commit: string, refspec: string][], signal: AbortSignal): Promise<void> {
    const { git } = this.repository;
    const missing: string[] = [];
    for (const [commit, refspec] of wanted) if (!(await resolveRef(this.repository, commit))) missing.push(refspec);
    // A fetch looks at every worktree, and fails on one that is half made.
    if (missing.length > 0)
      await this.#patiently(
        () => git.exclusively(() => git.run([...FETCH, "--", this.url, ...missing], { signal })),
        signal,
      );
  }

  async refsUnder(namespace: string, signal: AbortSignal): Promise<string[]> {
    const listed = await this.repository.git.text(["ls-remote", "--", this.url, `${namespace}/*`], { signal });
    return listed.split("\n").flatMap((line) => line.split("\t")[1] ?? []);
  }

  async #patiently(work: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
    for (let tries = 0; ; tries++) {
      try {
        await work();
        this.#hasWorked = true;
        this.#isAway = false;
        return;
      } catch (error) {
        if (!(error instanceof GitError)) throw error;
        // A remote that answers, and says no, is not away.
        const isOutage =
          this.#hasWorked && !/denied|rejected|Authentication|\b40[13]\b|find remote ref/i.test(error.stderr);
        const ms = (isOutage ? OUTAGE_RETRIES_MS : FIRST_RETRIES_MS)[tries];
        if (ms === undefined) throw error;
        if (isOutage && tries > 0 && !this.#isAway)
          this.#tell(`The git remote is away (${oneLine(error.stderr)}). Waiting for it.`);
        this.#isAway ||= tries > 0;
        await pause(ms, signal);
      }
    }
  }
}
