import { Interrupted, Refusal } from "../../protocols/errors.ts";
import { type Action, notice } from "../../protocols/journal/events.ts";
import type { Message } from "../../protocols/message.ts";
import type { Plan } from "../../protocols/plan/plan.ts";
import type { RunningCommand } from "../../protocols/report/status.ts";
import { count } from "../../protocols/text.ts";
import { objection } from "../../state/reduce/actions.ts";
import { PlanFiles, planOf } from "../../state/runs/plan-files.ts";
import type { Resources } from "../engine/create-context.ts";
import type { LocalAccess } from "../engine/wiring.ts";
import { objectionToDrop } from "../ship/shipped.ts";
import { isStopSince, orderIn } from "./unread.ts";

/** What a person changes from outside: the plan's files, and orders in the orchestrator's inbox. */
export class OrderReceiver {
  readonly #resources: Resources;
  readonly #run: LocalAccess;
  readonly #running: () => RunningCommand[];
  readonly #files: PlanFiles;
  readonly #beganAt: number;
  #refusedEdit: string | undefined;
  #writtenSeq = -1;
  #wasRunning = false;
  #turn: Promise<void> = Promise.resolve();

  constructor(resources: Resources, run: LocalAccess, running: () => RunningCommand[], beganAt: number) {
    this.#beganAt = beganAt;
    this.#resources = resources;
    this.#run = run;
    this.#running = running;
    this.#files = new PlanFiles(resources.folder);
  }

  /** At a start, a bad edit is a refusal. `revised` is the `--plan` file, if it has changed. */
  amendAtStart(revised: { plan: Plan; digest?: string } | undefined): void {
    const { settings, folder } = this.#resources;
    const { state, record } = this.#run;
    const current = planOf(state);
    if (!current) return;
    const isEdited = this.#files.edit() !== undefined;
    if (revised && isEdited)
      throw new Refusal(
        `Both the plan file and ${folder.plan} have changed. Delete the second to use the first, or go on with: coppice resume`,
      );
    const edited = revised?.plan ?? (isEdited ? this.#files.readEdited(current) : current);
    const plan = { ...edited, test: settings.test ?? edited.test };
    if (revised || isEdited || plan.test !== current.test) {
      const action: Action = { type: "amended", plan, digest: revised?.digest };
      const problem = objection(state, action);
      if (problem) throw new Refusal(`The plan cannot change that way: ${problem}`);
      record(action);
    }
    this.#files.acceptEdit();
  }

  /** Takes in what is new, and brings the run's files up to date. Calls take turns. */
  sync(): Promise<void> {
    this.#turn = this.#turn
      .then(async () => {
        await this.#takeEdit();
        await this.#takeOrders();
        this.write();
      })
      .catch((error) => this.#run.halt(error));
    return this.#turn;
  }

  write(): void {
    const { state } = this.#run;
    const running = this.#running();
    if (state.seq !== this.#writtenSeq) this.#files.write(state, running);
    else if (running.length > 0 || this.#wasRunning) this.#files.writeStatus(state, running);
    this.#wasRunning = running.length > 0;
    this.#writtenSeq = state.seq;
  }

  async #takeEdit(): Promise<void> {
    const edit = this.#files.edit();
    const current = edit && edit !== this.#refusedEdit && planOf(this.#run.state);
    if (!current) return;
    let problem: string | undefined;
    try {
      problem = await this.#run.act({ type: "amended", plan: this.#files.readEdited(current) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problem = error.message;
    }
    if (problem) this.#refusedEdit = edit;
    else if (this.#files.edit() === edit) this.#files.acceptEdit();
    this.#run.record(
      notice(problem ? `Your edit to the plan was not taken. ${problem}` : "Your edit to the plan was taken."),
    );
  }

  async #carryOut(message: Message): Promise<string | undefined> {
    const order = orderIn(message);
    if (!order) return "It is not an order that this version of Coppice knows.";
    if (order.type === "stop") {
      if (isStopSince(message, this.#beganAt)) this.#run.halt(new Interrupted());
      return undefined;
    }
    const { repository } = this.#resources;
    const { state, act } = this.#run;
    return (order.type === "dropped" && (await objectionToDrop(repository, state, order.feature))) || act(order);
  }

  /** One at a time, so that an ending between two leaves the second unread and repeats neither. */
  async #takeOrders(): Promise<void> {
    const { inboxes, record } = this.#run;
    for (;;) {
      const { messages, cursor, damaged } = inboxes.read("orchestrator", this.#run.state.inboxCursor, 1);
      const [message] = messages;
      if (!message && damaged === 0) return;
      const objection = message && (await this.#carryOut(message));
      if (damaged > 0) record(notice(`${count(damaged, "line")} of the orchestrator's inbox could not be read.`));
      record({ type: "read", cursor, order: message?.request_id, objection });
      if (objection) record(notice(`An order was not carried out. ${objection}`));
      await inboxes.markDelivered("orchestrator", messages);
    }
  }
}
