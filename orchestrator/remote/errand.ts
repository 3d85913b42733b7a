import { readdirSync, rmSync } from "node:fs";
import { Interrupted, Pause } from "../../protocols/errors.ts";
import type { Saved } from "../../protocols/evidence.ts";
import { type Piece, pieceSchema } from "../../protocols/queue.ts";
import { paragraphs } from "../../protocols/text.ts";
import { saveBranches } from "../../state/branches.ts";
import { awakeTimeout } from "../../state/clock.ts";
import { unlessMissing } from "../../state/files.ts";
import { type RunState, withFeature } from "../../state/run-state.ts";
import type { Checkpoint, Finish, RunContext, Scope } from "../context.ts";
import { testCommit } from "../gate/test-commit.ts";
import { perform } from "../jobs/index.ts";
import { reasonFor } from "../opening.ts";
import { type Brief, belongsTo, seatsOf } from "./brief.ts";
import { type GitRemote, workRef } from "./git-remote.ts";
import type { Link, Says } from "./link.ts";
import { readPiece, writePiece } from "./pieces.ts";

const CLEANING_MS = 3000;
const MAX_REPORT_CHARACTERS = 8_000_000;

/** A machine's side of one job: the ordinary job, with what it writes sent to the coordinator. */
export class Errand {
  readonly link: Link;
  state: RunState;
  /** Why this machine cannot go on with such work. */
  fault: unknown;
  readonly #brief: Brief;
  readonly #context: RunContext;
  readonly #remote: GitRemote;
  readonly #id: number;
  readonly #sent = new Map<string, number>();
  /** For each seat, the digest of the edits that the coordinator has. Undefined while it is behind. */
  readonly #saved = new Map<string, string | undefined>();
  readonly #refs = new Set<string>();

  constructor(context: RunContext, remote: GitRemote, link: Link, brief: Brief, id: number) {
    this.link = link;
    this.#context = context;
    this.#remote = remote;
    this.#brief = brief;
    this.#id = id;
    this.state = { ...brief.state, positions: new Map(brief.state.features.map(({ spec }, i) => [spec.id, i])) };
  }

  /** `isProven` says that the suite has passed on this machine before. Resolves to whether it has by the end. */
  async run(isProven: boolean): Promise<boolean> {
    const { link } = this;
    const releases: (() => void)[] = [];
    const scope: Scope = {
      id: this.#id,
      abort: link.abort.signal,
      recall: link.recall.signal,
      defer: (release) => releases.push(release),
    };
    let isFit = isProven;
    let finish: Finish = { type: "interrupted" };
    try {
      try {
        await this.#unpack();
        const performed = await perform(this.#context, this.#brief.job, scope);
        isFit ||= await this.#showsFitness(scope, performed);
        if ("saved" in performed && performed.saved && !link.ended.aborted)
          await this.#push(seatsOf(this.#brief.job)[0] ?? "", performed.saved);
        finish = performed;
      } catch (error) {
        if (!(error instanceof Interrupted)) this.fault ??= error;
      }
      const isWhole = this.#brief.job.kind !== "attempt" || "saved" in finish;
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
      for (const release of releases) release();
      for (const path of this.#ownFiles()) if (!path.endsWith(".json")) rmSync(this.#context.folder.file(path));
    }
    return isFit;
  }

  /** A transcript and the edits that it tells of travel together, so another machine can go on from either. */
  async keepUp(seat: string, save: () => Promise<Checkpoint | undefined>): Promise<void> {
    const { saved, digest } = (await save()) ?? {};
    const isNews = !this.#saved.has(seat) || this.#saved.get(seat) !== digest;
    if (isNews && saved) await this.#push(seat, saved);
    this.#saved.set(seat, digest);
    await this.#upload(this.#filesIn(`agents/${seat}`), { checkpoint: isNews ? { seat, saved } : undefined });
    this.link.recall.signal.throwIfAborted();
  }

  async #unpack(): Promise<void> {
    const { folder, repository } = this.#context;
    const { pieces, branches, job } = this.#brief;
    const [id = ""] = seatsOf(job);
    if (id) rmSync(folder.file("inbox", `${id}.jsonl`), { force: true });
    for (const piece of pieces) {
      writePiece(folder, pieceSchema.parse(piece));
      this.#sent.set(piece.path, Buffer.byteLength(piece.text));
    }
    await saveBranches(repository, branches);
    this.link.onNews = ({ spendUsd, feature, inbox }) => {
      this.state = withFeature({ ...this.state, spendUsd }, id, feature ?? {});
      for (const piece of inbox) {
        writePiece(folder, pieceSchema.parse(piece));
        this.link.inboxBytes = piece.from + Buffer.byteLength(piece.text);
      }
    };
  }

  /** On a machine that lacks something all tests fail, so no failure counts until the tip has passed there. */
  async #showsFitness(scope: Scope, finish: Finish): Promise<boolean> {
    if (finish.type === "tried") return true;
    if (this.#brief.job.kind === "attempt" || (finish.type === "audited" && finish.broken.length === 0)) return false;
    const failure = await testCommit(this.#context, scope, this.state.tip, []);
    if (failure) throw new Pause(paragraphs(`What has landed does not pass there. ${failure.summary}`, failure.output));
    return true;
  }

  async #push(seat: string, { base, commit }: Saved): Promise<void> {
    if (commit === base) return;
    const { namespace } = this.#brief;
    const ref = workRef(namespace, this.link.claim, seat);
    this.#refs.add(ref);
    await this.#remote.push([`${commit}:${ref}`], this.link.ended);
  }

  #filesIn(folder: string): string[] {
    return (unlessMissing(() => readdirSync(this.#context.folder.file(folder))) ?? []).map(
      (name) => `${folder}/${name}`,
    );
  }

  #ownFiles(): string[] {
    const folders = ["logs", "reviews", ...seatsOf(this.#brief.job).map((seat) => `agents/${seat}`)];
    return folders
      .flatMap((folder) => this.#filesIn(folder))
      .filter((path) => belongsTo(this.#brief.job, this.#id, path));
  }

  /** Sends what is new in these files, and `says` with the last of it. */
  async #upload(paths: readonly string[], says: Says): Promise<void> {
    const pieces: Piece[] = [];
    let size = 0;
    // Transcripts go last, with the checkpoint that they match.
    for (const path of paths.toSorted((a, b) => Number(a.endsWith(".jsonl")) - Number(b.endsWith(".jsonl")))) {
      if (size > MAX_REPORT_CHARACTERS && !path.endsWith(".jsonl")) {
        await this.link.report({ pieces: pieces.splice(0) });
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
    await this.link.report({ ...says, pieces });
  }
}
