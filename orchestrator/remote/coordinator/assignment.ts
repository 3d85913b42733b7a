import { awakeMs } from "../../../host/clock.ts";
import type { Saved } from "../../../protocols/journal/evidence.ts";
import type { MachineReport } from "../../../protocols/remote.ts";
import { findFeature } from "../../../state/run-state.ts";
import { featureBranch, saveBranches } from "../../../state/runs/branches.ts";
import type { Finish, Scope } from "../../engine/context.ts";
import type { Resources, RunAccess } from "../../engine/create-context.ts";
import { readPiece, writePiece } from "../file-pieces.ts";
import { workRef } from "../git-remote.ts";
import { belongsTo, type CoordinatorReply, type JobPayload, type RemoteJob, workersOf } from "../job-payload.ts";
import type { SharedRefs } from "./shared-refs.ts";

export type AssignmentEnd =
  { finish: Finish } | { fault: string; finish?: Finish } | { isLost: true } | { error: unknown };

/** The coordinator's side of one job that is on the queue or with a machine. */
export class Assignment {
  readonly job: RemoteJob;
  readonly outcome: Promise<AssignmentEnd>;
  /** The refs that its machine has made. */
  readonly refs = new Set<string>();
  holder: { claim: string; machine: string } | undefined;
  heardAt = 0;
  /** A report is being acted on, so the silence is not the machine's. */
  working: Promise<unknown> | undefined;
  readonly #resources: Resources;
  readonly #run: RunAccess;
  readonly #scope: Scope;
  readonly #sharedRefs: SharedRefs;
  readonly #payload: () => JobPayload;
  #settle: (outcome: AssignmentEnd) => void = () => {};
  #isOver = false;
  #last: { n: number; answer: Promise<CoordinatorReply> } | undefined;

  constructor(
    resources: Resources,
    run: RunAccess,
    job: RemoteJob,
    scope: Scope,
    sharedRefs: SharedRefs,
    payload: () => JobPayload,
  ) {
    this.job = job;
    this.#resources = resources;
    this.#run = run;
    this.#scope = scope;
    this.#sharedRefs = sharedRefs;
    this.#payload = payload;
    this.outcome = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  /** From here on, nothing that its machine says changes anything. */
  end(outcome: AssignmentEnd): void {
    this.#isOver = true;
    this.#settle(outcome);
  }

  /** A report that comes twice is acted on once. */
  answer(report: MachineReport): Promise<CoordinatorReply> {
    const { claim, machine, n } = report;
    if (!this.holder && !this.#isOver && n === 0) {
      this.holder = { claim, machine };
      this.#run.record({ type: "claimed", job: this.#scope.id, machine });
    }
    if (this.#isOver || this.holder?.claim !== claim) return Promise.resolve({ claim, n });
    this.heardAt = awakeMs();
    if (!this.#last || n > this.#last.n) {
      const answer = this.#take(report)
        .catch((error): CoordinatorReply => {
          this.end({ error });
          return { claim, n };
        })
        .finally(() => {
          this.working = undefined;
          this.heardAt = awakeMs();
        });
      this.working = answer;
      this.#last = { n, answer };
    }
    return this.#last.answer;
  }

  async #take(report: MachineReport): Promise<CoordinatorReply> {
    const { claim, n, events, activities, pieces = [], send, delivered, question, checkpoint, result, fault } = report;
    const run = this.#run;
    const { folder } = this.#resources;
    const [id] = workersOf(this.job);
    for (const event of events) run.record(event);
    for (const activity of activities) run.emit(activity);
    if (checkpoint?.saved) await this.#keep(checkpoint.worker, checkpoint.saved);
    if (id && result && "saved" in result && result.saved) await this.#keep(id, result.saved);
    if (checkpoint && checkpoint.worker === id)
      run.record({ type: "checkpoint", job: this.#scope.id, saved: checkpoint.saved });
    for (const piece of pieces) {
      if (!belongsTo(this.job, this.#scope.id, piece.path))
        throw new Error(`The machine ${report.machine} sent ${piece.path}, which is not its job's.`);
      writePiece(folder, piece);
    }
    const sent = send && (await run.inboxes.send(send.to, ...send.drafts));
    if (id && delivered) await run.inboxes.markDelivered(id, delivered);
    const objection = question?.type === "asked" ? await run.act(question) : undefined;
    if (fault !== undefined) this.end({ fault, finish: result });
    else if (result) this.end({ finish: result });

    const { state } = run;
    const inbox = id ? readPiece(folder, `inbox/${id}.jsonl`, report.inboxBytes) : [];
    const news = {
      isStopping: this.#scope.stop.aborted,
      spendUsd: state.spendUsd,
      feature: findFeature(state, id ?? ""),
      inbox,
    };
    return { claim, n, news, sent, objection, payload: n === 0 ? this.#payload() : undefined };
  }

  async #keep(worker: string, { base, commit }: Saved): Promise<void> {
    const { repository } = this.#resources;
    const { state } = this.#run;
    const ref = workRef(this.#sharedRefs.namespace, this.holder?.claim ?? "", worker);
    if (commit !== base) this.refs.add(ref);
    await this.#sharedRefs.remote.fetch([[commit, ref]], this.#scope.abort);
    await saveBranches(repository, [[featureBranch(state.header, worker), commit]]);
  }
}
