import { resolve } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { readIfPresent } from "../../host/files/fs.ts";
import { openRepository, type Repository } from "../../host/git/repository.ts";
import { Secrets } from "../../host/secrets.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { Entry } from "../../protocols/journal/events.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import type { Account, Change, FeatureDetail, Overview, Said, Span } from "../../protocols/report/account.ts";
import { attentionOf } from "../../protocols/report/attention.ts";
import type { FeatureStatus, RunStatus } from "../../protocols/report/status.ts";
import { list } from "../../protocols/text.ts";
import { dependantsOf } from "../../state/holds.ts";
import { JournalReader } from "../../state/journal.ts";
import { featureOf, findFeature, noSuchFeature, type RunState } from "../../state/run-state.ts";
import { branchTip, currentBranch } from "../../state/runs/branches.ts";
import { runToWatch } from "../../state/runs/choose.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { mergedInto, usersBranches } from "../../state/runs/merged.ts";
import { liveOwner } from "../../state/runs/owner.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { statusOf } from "../../state/status.ts";
import { readDiff } from "../agents/diff.ts";
import { conversationsOf, type Exchange, readExchange, readTurns, type TurnRecord } from "./traces.ts";
import { readSaid } from "./transcripts.ts";

const MAX_DIFF_BYTES = 5_000_000;
const MAX_ATTACHED = 20_000_000;
const ON_TIMELINE = ["plan", "baseline", "attempt", "trial", "audit", "rebuild", "lead"];

/** Follows a run's journal from outside, live or not, and never writes. Close it when done. */
export class RunReader {
  readonly folder: RunFolder;
  readonly #repository: Repository;
  readonly #secrets = new Secrets(process.env);
  readonly #spans = new Map<number, Span>();
  readonly #running = new Map<number, Span>();
  readonly #setbacks = new Map<string, Failure[]>();
  readonly #journal: JournalReader;
  #conversations = new Map<string, string>();
  #merge: { version: string; into: Promise<string | undefined> } | undefined;

  private constructor(repository: Repository, folder: RunFolder, onEntry?: (entry: Entry) => void) {
    this.folder = folder;
    this.#repository = repository;
    this.#journal = new JournalReader(folder, (entry, state) => {
      this.#note(entry, state);
      onEntry?.(entry);
    });
  }

  /** `onEntry` gets the entries so far, and later those that `status` finds. */
  static async open({ cwd = ".", run }: RunChoice, onEntry?: (entry: Entry) => void): Promise<RunReader> {
    const repository = await openRepository(resolve(cwd));
    return new RunReader(repository, await runToWatch(repository.commonDir, run), onEntry);
  }

  /** Catches up with the journal. The version changes whenever the run has, or the user's branches. */
  async refresh(): Promise<{ version: string; isLive: boolean }> {
    const isLive = (await liveOwner(this.folder)) !== undefined;
    this.#journal.catchUp();
    const { seq, header, baseBranch, accepted } = this.#journal.state;
    const places = { branch: header.branch, baseBranch, acceptedInto: accepted?.into };
    const branches = isLive
      ? []
      : [await currentBranch(this.#repository), ...(await usersBranches(this.#repository, places))];
    return { version: `${seq}-${isLive}-${digestOf(JSON.stringify(branches))}`, isLive };
  }

  async status(): Promise<RunStatus & { version: string }> {
    const { version, isLive } = await this.refresh();
    const status = { ...statusOf(this.#journal.state, this.folder.path, isLive), version };
    if (isLive) return status;
    if (this.#merge?.version !== version)
      this.#merge = { version, into: mergedInto(this.#repository, status).catch(() => status.acceptedInto) };
    return { ...status, acceptedInto: await this.#merge.into };
  }

  async overview(): Promise<Overview> {
    const checkedOut = await currentBranch(this.#repository);
    const head = checkedOut && (await branchTip(this.#repository, checkedOut));
    const status = await this.status();
    const hasMoved = Boolean(head) && head !== status.base && checkedOut !== status.branch;
    for (const span of this.#running.values()) span.to = this.#journal.state.activeMs;
    const features = status.features.map(({ id, title, state, passes, dependsOn, spendUsd, change }) => ({
      id,
      title,
      state,
      passes,
      dependsOn,
      spendUsd,
      change,
    }));
    return {
      ...status,
      checkedOut,
      hasMoved,
      features,
      attention: attentionOf(status),
      timeline: [...this.#spans.values()],
    };
  }

  async feature(id: string): Promise<FeatureDetail> {
    const { features } = await this.status();
    const feature = features.find((each) => each.id === id);
    if (!feature) throw new Refusal(noSuchFeature(this.#journal.state, id));
    const dependants = dependantsOf(this.#journal.state, id);
    return { ...(await this.#detail(feature)), dependants };
  }

  async account(): Promise<Account> {
    const [overview, { features }] = [await this.overview(), await this.status()];
    return { overview, features: await Promise.all(features.map((feature) => this.#detail(feature))) };
  }

  /** The names of all conversations so far. */
  conversations(): string[] {
    return [...conversationsOf(this.folder).keys()];
  }

  /** `agent` is a feature's id, `lead`, `initializer` or any other conversation's name. */
  transcript(agent: string, from = 0): { said: Said[]; end: number } {
    return readSaid(this.#transcriptOf(agent), from);
  }

  /** The tokens, cost and times of each of a conversation's requests. */
  turns(agent: string): TurnRecord[] {
    return readTurns(this.#transcriptOf(agent));
  }

  /** Exactly what the model was sent at one turn, and what it replied. */
  exchange(agent: string, turn: number): Exchange {
    return readExchange(this.#transcriptOf(agent), turn);
  }

  /** `path` is as the evidence gives it. */
  log(path: string): string {
    const text = /^logs\/[\w-]+\.log$/.test(path) ? readIfPresent(this.folder.file(path)) : undefined;
    if (text === undefined) throw new Refusal(`There is no log ${path}.`);
    return text;
  }

  /** As many of the features' logs and transcripts as a report can carry, those that do not pass first. */
  attachments(features: readonly FeatureDetail[]): Pick<Account, "logs" | "transcripts"> {
    const logs = new Map<string, string>();
    const transcripts = new Map<string, Said[]>();
    let room = MAX_ATTACHED;
    for (const { id, evidence, before, setbacks } of features.toSorted((a, b) => Number(a.passes) - Number(b.passes))) {
      if (room <= 0) break;
      for (const record of [
        before,
        evidence?.check,
        ...(evidence?.steps ?? []),
        ...(evidence?.asTheyStood ?? []),
        ...setbacks,
      ]) {
        const text = record?.log && !logs.has(record.log) && readIfPresent(this.folder.file(record.log));
        if (typeof text !== "string" || !record?.log) continue;
        logs.set(record.log, text);
        room -= text.length;
      }
      const { said, end } = this.transcript(id);
      transcripts.set(id, said);
      room -= end;
    }
    return { logs: Object.fromEntries(logs), transcripts: Object.fromEntries(transcripts) };
  }

  close(): Promise<void> {
    return this.#repository.git.close();
  }

  #transcriptOf(agent: string): string {
    if (["lead", "initializer"].includes(agent) || findFeature(this.#journal.state, agent))
      return `${this.folder.agent(agent)}/transcript.jsonl`;
    if (!this.#conversations.has(agent)) this.#conversations = conversationsOf(this.folder);
    const path = this.#conversations.get(agent);
    if (path) return path;
    const known = new Set([
      "initializer",
      "lead",
      ...this.#journal.state.positions.keys(),
      ...this.#conversations.keys(),
    ]);
    throw new Refusal(`There is no agent "${agent}". Known: ${list([...known], 30)}.`);
  }

  async #detail(status: FeatureStatus): Promise<FeatureDetail> {
    const { spec, turns, proof, saved, phase } = featureOf(this.#journal.state, status.id);
    const landed = this.#journal.state.history
      .filter(({ feature }) => feature === spec.id)
      .map(({ parent, commit }) => ({ base: parent, commit, hasLanded: true }));
    const all = [...landed, ...(saved && phase !== "passed" ? [{ ...saved, hasLanded: false }] : [])];
    const changes = await Promise.all(
      all
        .filter(({ base, commit }) => base !== commit)
        .map(async ({ base, commit, hasLanded }): Promise<Change> => {
          // One change that git has lost must not take the whole account with it.
          const shown = await readDiff(this.#repository, this.#secrets, [base, commit], MAX_DIFF_BYTES).catch(
            (error) => ({ diff: "", isCut: false, problem: messageOf(error) }),
          );
          return { commit, hasLanded, ...shown };
        }),
    );
    return {
      ...status,
      spec,
      turns,
      before: proof?.record,
      setbacks: this.#setbacks.get(spec.id) ?? [],
      changes,
      dependants: [],
    };
  }

  #note(entry: Entry, { activeMs, jobs }: RunState): void {
    if (entry.type === "send_back")
      this.#setbacks.set(entry.feature, [...(this.#setbacks.get(entry.feature) ?? []), entry.failure]);
    for (const [id, span] of this.#running) {
      if (jobs.some((job) => job.id === id)) continue;
      const isOwn = "job" in entry && entry.job === id && entry.type !== "interrupted";
      Object.assign(span, { to: activeMs, result: isOwn ? (entry.type === "failed" ? "failed" : "ok") : "stopped" });
      this.#running.delete(id);
    }
    if (entry.type === "start" && ON_TIMELINE.includes(entry.job.kind)) {
      const { job } = entry;
      const features = job.kind === "attempt" ? [job.feature] : job.kind === "trial" ? job.features : [];
      const span: Span = { kind: job.kind, features, from: activeMs, to: activeMs, result: "running" };
      this.#spans.set(entry.seq, span);
      this.#running.set(entry.seq, span);
    }
  }
}
