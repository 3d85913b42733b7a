import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openRepository } from "../../host/git/repository.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Action } from "../../protocols/journal/events.ts";
import { list } from "../../protocols/text.ts";
import { Inboxes } from "../../state/inbox.ts";
import { JournalReader } from "../../state/journal.ts";
import { act, objection } from "../../state/reduce/actions.ts";
import { findFeature, type RunState } from "../../state/run-state.ts";
import { runsInPlay } from "../../state/runs/choose.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { liveOwner } from "../../state/runs/owner.ts";
import { commonDirOf } from "../../state/runs/read-status.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { runGateOnly } from "../lifecycle/run.ts";
import { objectionToDrop } from "../ship/shipped.ts";
import { unreadActions } from "./unread.ts";

const PATIENCE_MS = 5000;
const STOP_WAIT_MS = 60_000;
const LOOK_MS = 50;

export interface Receipt {
  /**
   * `live`: the running orchestrator has it. `queued`: another command has the run, and carries it out next.
   * `done`: it is carried out. `waiting`: the rest needs `resume`.
   */
  state: "live" | "queued" | "done" | "waiting";
  /** The run that got it, if several were in play. */
  run?: string;
}

/** What the human does goes through a run's inboxes, whether or not it is live. */
export class OrderSender {
  readonly folder: RunFolder;
  readonly #options: ResumeOptions;
  readonly #isOneOfSeveral: boolean;
  /** For each order that the run has read, why it was not carried out. */
  readonly #verdicts = new Map<string | undefined, string | undefined>();
  readonly #journal: JournalReader;
  /** The run as an order will find it, behind those that are waiting already. */
  readonly state: RunState;

  private constructor(folder: RunFolder, options: ResumeOptions, isOneOfSeveral: boolean) {
    this.folder = folder;
    this.#options = options;
    this.#isOneOfSeveral = isOneOfSeveral;
    this.#journal = new JournalReader(
      folder,
      (entry) => entry.type === "read" && this.#verdicts.set(entry.order, entry.objection),
    );
    this.state = unreadActions(folder, this.#journal.state.inboxCursor).reduce(
      (state, action) => (objection(state, action) ? state : act(state, action)),
      this.#journal.state,
    );
  }

  /** The one run in play to which there is no objection. */
  static async find(
    options: ResumeOptions,
    objectionTo: (sender: OrderSender) => string | undefined,
    { prefersLive = false } = {},
  ): Promise<OrderSender> {
    const { all, live } = await runsInPlay(commonDirOf(options.cwd), options.run);
    const senders = all.map((folder) => new OrderSender(folder, options, all.length > 1));
    const problems = senders.map(objectionTo);
    const fitting = senders.filter((_, i) => !problems[i]);
    const preferred = fitting.filter(({ folder }) => prefersLive && live.includes(folder));
    const meant = preferred.length > 0 ? preferred : fitting;
    if (meant.length > 1)
      throw new Refusal(
        `Several runs could be meant. Add --run with one of: ${list(meant.map(({ folder }) => folder.id))}`,
      );
    if (meant[0]) return meant[0];
    throw new Refusal(
      problems.map((problem, i) => (all.length > 1 ? `On ${all[i]?.id}: ${problem}` : problem)).join("\n"),
    );
  }

  objectionTo(action: Action): string | undefined {
    return objection(this.state, action);
  }

  objectionToTelling(agent: string): string | undefined {
    const { state } = this;
    const { phase } = findFeature(state, agent) ?? {};
    const known = [...(state.project ? [] : ["initializer"]), "lead", ...state.features.map(({ spec }) => spec.id)];
    if (!known.includes(agent)) return `There is no agent "${agent}". Known: ${list(known, 30)}.`;
    if (phase === "passed")
      return `${agent} has landed, and reads no more mail. To reopen it: coppice revise ${agent} "<comment>"`;
    if (phase === "submitted" || phase === "suspect")
      return `${agent} is with the gate, so no worker is on it. Once it has landed: coppice revise ${agent} "<comment>"`;
    if (phase !== "failed" && phase !== "held" && phase !== "dropped") return undefined;
    return `${agent} is ${phase}, so no worker is on it. To start one: coppice retry ${agent} "<advice>"`;
  }

  async write(to: string, content: string, kind: "note" | "order" = "note"): Promise<string> {
    const [message] = await new Inboxes(this.folder.inboxes).send(to, { from_agent: "human", kind, content });
    return message?.request_id ?? "";
  }

  /** A message to the lead also wakes it. */
  async tell(agent: string, text: string): Promise<Receipt> {
    const id = await this.write(agent, text);
    if (agent === "lead") return this.order({ type: "asked", from: "human", to: "lead", id, question: text });
    return this.#receipt(this.#isBuilding && (await this.#isLive()) ? "live" : "waiting");
  }

  async stop(): Promise<Receipt> {
    if (!(await this.#isLive()))
      throw new Refusal(`The run ${this.folder.id} is not live, so there is nothing to stop.`);
    await this.write("orchestrator", JSON.stringify({ type: "stop" }), "order");
    for (const end = Date.now() + STOP_WAIT_MS; Date.now() < end; await sleep(LOOK_MS)) {
      if (!(await this.#isLive())) return this.#receipt("done");
    }
    return this.#receipt("live");
  }

  /** Waits for the run's answer. With no owner to give one, as much is done at once as needs no model. */
  async order(action: Action): Promise<Receipt> {
    const problem = this.objectionTo(action) ?? (await this.#objectionFromGit(action));
    if (problem) throw new Refusal(problem);
    const id = await this.write("orchestrator", JSON.stringify(action), "order");
    for (const end = Date.now() + PATIENCE_MS; ; await sleep(LOOK_MS)) {
      const isLive = await this.#isLive();
      const isTaken = this.#hasTaken(id);
      if (!isLive && ((isTaken && this.#journal.state.outcome) || (await this.#takeOver(id)))) break;
      if (isLive && ((isTaken && this.#isBuilding) || Date.now() > end))
        return this.#receipt(this.#isBuilding ? "live" : "queued");
    }
    const { failedDrop, outcome } = this.#journal.state;
    if (action.type === "dropped" && failedDrop) throw new Refusal(failedDrop.summary);
    return this.#receipt(outcome?.state === "finished" ? "done" : "waiting");
  }

  /** Whether an owner would be one with agents at work, and not one that ships or only runs the gate. */
  get #isBuilding(): boolean {
    return !this.#journal.state.outcome && !this.#journal.state.limits.gateOnly;
  }

  async #isLive(): Promise<boolean> {
    return (await liveOwner(this.folder)) !== undefined;
  }

  #receipt(state: Receipt["state"]): Receipt {
    return this.#isOneOfSeveral ? { state, run: this.folder.id } : { state };
  }

  async #objectionFromGit(action: Action): Promise<string | undefined> {
    if (action.type !== "dropped") return undefined;
    const repository = await openRepository(resolve(this.#options.cwd ?? "."));
    return objectionToDrop(repository, this.state, action.feature).finally(() => repository.git.close());
  }

  /** Catches up with the journal. Throws if the run has turned the order down. */
  #hasTaken(id: string): boolean {
    this.#journal.catchUp();
    const problem = this.#verdicts.get(id);
    if (problem) throw new Refusal(problem);
    return this.#verdicts.has(id);
  }

  /** False if another process got to the run first. */
  async #takeOver(id: string): Promise<boolean> {
    try {
      await runGateOnly({ ...this.#options, run: this.folder.id });
    } catch (error) {
      const isLive = await this.#isLive();
      const isThrough = this.#hasTaken(id) && this.#journal.state.outcome?.state === "finished";
      if (error instanceof Refusal && (isLive || isThrough)) return false;
      throw error;
    }
    this.#hasTaken(id);
    return true;
  }
}
