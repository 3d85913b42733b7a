import { rmSync } from "node:fs";
import { awakeTimeout } from "../../../host/clock.ts";
import type { Defer } from "../../../host/defer.ts";
import { namesIn } from "../../../host/files/fs.ts";
import { Interrupted, Pause } from "../../../protocols/errors.ts";
import type { Saved } from "../../../protocols/journal/evidence.ts";
import { type Piece, pieceSchema } from "../../../protocols/remote.ts";
import { paragraphs } from "../../../protocols/text.ts";
import { type RunState, withFeature } from "../../../state/run-state.ts";
import { saveBranches } from "../../../state/runs/branches.ts";
import type { Checkpoint, Finish, RunContext, Scope } from "../../engine/context.ts";
import { perform } from "../../jobs/index.ts";
import { reasonFor } from "../../lifecycle/open-run.ts";
import { readPiece, writePiece } from "../file-pieces.ts";
import { type GitRemote, workRef } from "../git-remote.ts";
import { belongsTo, type JobPayload, workersOf } from "../job-payload.ts";
import type { JobChannel, Says } from "./job-channel.ts";

const CLEANING_MS = 3000;
const MAX_REPORT_CHARACTERS = 8_000_000;

/** A machine's side of one job: the ordinary job, with what it writes sent to the coordinator. */
export class JobExecution {
  readonly channel: JobChannel;
  state: RunState;
  /** Why this machine cannot go on with such work. */
  fault: unknown;
  readonly #payload: JobPayload;
  readonly #context: RunContext;
  readonly #remote: GitRemote;
  readonly #id: number;
  readonly #sent = new Map<string, number>();
  /** For each worker, the digest of the edits that the coordinator has. Undefined while it is behind. */
  readonly #saved = new Map<string, string | undefined>();
  readonly #refs = new Set<string>();

  constructor(context: RunContext, remote: GitRemote, channel: JobChannel, payload: JobPayload, id: number) {
    this.channel = channel;
    this.#context = context;
    this.#remote = remote;
    this.#payload = payload;
    this.#id = id;
    this.state = { ...payload.state, positions: new Map(payload.state.features.map(({ spec }, i) => [spec.id, i])) };
  }

  /** `isProven` says that the suite has passed on this machine before. Resolves to whether it has by the end. */
  async run(isProven: boolean, defer: Defer): Promise<boolean> {
    const { channel } = this;
    const scope: Scope = {
      id: this.#id,
      abort: channel.abort.signal,
      stop: channel.stop.signal,
      defer,
      halt: (error) => {
        this.fault ??= error;
      },
      keepUp: (worker, save) => this.#keepUp(worker, save),
    };
    let isFit = isProven;
    let finish: Finish = { type: "interrupted" };
    try {
      try {
        await this.#unpack();
        const performed = await perform(this.#context, this.#payload.job, scope);
        isFit ||= await this.#showsFitness(scope, performed);
        if ("saved" in performed && performed.saved && !channel.ended.aborted)
          await this.#push(workersOf(this.#payload.job)[0] ?? "", performed.saved);
        finish = performed;
      } catch (error) {
        if (!(error instanceof Interrupted)) this.fault ??= error;
      }
      const isWhole = this.#payload.job.kind !== "attempt" || "saved" in finish;
      const fault = this.fault === undefined ? undefined : reasonFor(this.fault);
      await this.#upload(isWhole ? this.#ownFiles() : [], { result: { ...finish, job: this.#id }, fault });
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      // The coordinator may have swept the remote before the last push arrived.
      await this.#remote
        .push(
          [...this.#refs].map((ref) => `:${ref}`),
          awakeTimeout(CLEANING_MS),
        )
        .catch(() => {});
    } finally {
      for (const path of this.#ownFiles()) if (!path.endsWith(".json")) rmSync(this.#context.folder.file(path));
    }
    return isFit;
  }

  /** A transcript and the edits that it tells of travel together, so another machine can go on from either. */
  async #keepUp(worker: string, save: () => Promise<Checkpoint | undefined>): Promise<void> {
    const { saved, digest } = (await save()) ?? {};
    const isNews = !this.#saved.has(worker) || this.#saved.get(worker) !== digest;
    if (isNews && saved) await this.#push(worker, saved);
    this.#saved.set(worker, digest);
    await this.#upload(this.#filesIn(`agents/${worker}`), { checkpoint: isNews ? { worker, saved } : undefined });
    this.channel.stop.signal.throwIfAborted();
  }

  async #unpack(): Promise<void> {
    const { folder, repository } = this.#context;
    const { pieces, branches, job } = this.#payload;
    const [id = ""] = workersOf(job);
    if (id) rmSync(folder.file("inbox", `${id}.jsonl`), { force: true });
    for (const piece of pieces) {
      writePiece(folder, pieceSchema.parse(piece));
      this.#sent.set(piece.path, Buffer.byteLength(piece.text));
    }
    await saveBranches(repository, branches);
    this.channel.onNews = ({ spendUsd, feature, inbox }) => {
      this.state = { ...(feature ? withFeature(this.state, feature) : this.state), spendUsd };
      for (const piece of inbox) {
        writePiece(folder, pieceSchema.parse(piece));
        this.channel.inboxBytes = piece.from + Buffer.byteLength(piece.text);
      }
    };
  }

  /** On a machine that lacks something all tests fail, so no failure counts until the tip has passed there. */
  async #showsFitness(scope: Scope, finish: Finish): Promise<boolean> {
    if (finish.type === "tried") return true;
    if (this.#payload.job.kind === "attempt" || (finish.type === "audited" && finish.broken.length === 0)) return false;
    const verdict = await this.#context.gate.run(scope, { commit: this.state.tip, features: [], known: this.state });
    if ("kind" in verdict)
      throw new Pause(paragraphs(`What has landed does not pass there. ${verdict.summary}`, verdict.output));
    return true;
  }

  async #push(worker: string, { base, commit }: Saved): Promise<void> {
    if (commit === base) return;
    const { namespace } = this.#payload;
    const ref = workRef(namespace, this.channel.claim, worker);
    this.#refs.add(ref);
    await this.#remote.push([`${commit}:${ref}`], this.channel.ended);
  }

  #filesIn(folder: string): string[] {
    return namesIn(this.#context.folder.file(folder)).map((name) => `${folder}/${name}`);
  }

  #ownFiles(): string[] {
    const folders = ["logs", "reviews", ...workersOf(this.#payload.job).map((worker) => `agents/${worker}`)];
    return folders
      .flatMap((folder) => this.#filesIn(folder))
      .filter((path) => belongsTo(this.#payload.job, this.#id, path));
  }

  /** Sends what is new in these files, and `says` with the last of it. */
  async #upload(paths: readonly string[], says: Says): Promise<void> {
    const pieces: Piece[] = [];
    let size = 0;
    // Transcripts go last, with the checkpoint that they match.
    for (const path of paths.toSorted((a, b) => Number(a.endsWith(".jsonl")) - Number(b.endsWith(".jsonl")))) {
      if (size > MAX_REPORT_CHARACTERS && !path.endsWith(".jsonl")) {
        await this.channel.report({ pieces: pieces.splice(0) });
        size = 0;
      }
      const from = this.#sent.get(path);
      // An empty log is a log too.
      const [piece = from === undefined ? { path, from: 0, text: "" } : undefined] = readPiece(
        this.#context.folder,
        path,
        from,
      );
      if (!piece) continue;
      pieces.push(piece);
      size += piece.text.length;
      this.#sent.set(path, piece.from + Buffer.byteLength(piece.text));
    }
    await this.channel.report({ ...says, pieces });
  }
}
