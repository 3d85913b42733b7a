import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../protocols/errors.ts";
import type { Action, Order } from "../protocols/events.ts";
import { parse } from "../protocols/parse.ts";
import { featureSchema } from "../protocols/plan.ts";
import { list, oneLine } from "../protocols/text.ts";
import { Inboxes } from "../state/inbox.ts";
import { replayJournal } from "../state/journal.ts";
import { liveOwner } from "../state/owner.ts";
import { chooseRun, commonDirOf, type RunChoice } from "../state/read-status.ts";
import type { RunFolder } from "../state/run-folder.ts";
import { findFeature, type RunState } from "../state/run-state.ts";
import { objection } from "./powers.ts";
import type { ResumeOptions } from "./request.ts";
import { runGateOnly } from "./run.ts";

const MAX_WORDS = 20_000;
const STOP_WAIT_MS = 60_000;

export interface Receipt {
  /** `live`: the running orchestrator has it. `done`: it is carried out. `waiting`: the rest needs `resume`. */
  state: "live" | "done" | "waiting";
}

/** What the human does goes through the inboxes, whether or not the run is live. */
class Desk {
  readonly folder: RunFolder;
  readonly state: RunState;
  readonly #options: ResumeOptions;

  constructor(options: ResumeOptions) {
    this.#options = options;
    this.folder = chooseRun(commonDirOf(options.cwd), options.run);
    this.state = replayJournal(this.folder).state;
  }

  async write(to: string, content: string, kind: "note" | "order" = "note"): Promise<string> {
    const [message] = await new Inboxes(this.folder.inboxes).send(to, { from_agent: "human", kind, content });
    return message?.request_id ?? "";
  }

  send(order: Order): Promise<string> {
    return this.write("orchestrator", JSON.stringify(order), "order");
  }

  require(action: Action): void {
    const problem = objection(this.state, action);
    if (problem) throw new Refusal(problem);
  }

  /** With no orchestrator to hand it to, as much is done at once as needs no model. */
  async order(action: Action): Promise<Receipt> {
    this.require(action);
    await this.send(action);
    if ((await liveOwner(this.folder)) !== undefined) return { state: "live" };
    const { state, failedDrop } = await runGateOnly({ ...this.#options, run: this.folder.id });
    if (action.type === "dropped" && failedDrop) throw new Refusal(failedDrop);
    return { state: state === "finished" ? "done" : "waiting" };
  }

  async toLead(text: string): Promise<Receipt> {
    return this.order({ type: "asked", from: "human", to: "lead", id: await this.write("lead", text), question: text });
  }
}

function words(text: string, what: string): string {
  if (!text.trim()) throw new Refusal(`${what} is empty. Say what you want.`);
  if (text.length > MAX_WORDS) throw new Refusal(`${what} is over ${MAX_WORDS} characters. Shorten it.`);
  return text.trim();
}

/** Says yes to a held feature's change to existing tests. It then goes through the gate again. */
export async function approve(feature: string, options: ResumeOptions = {}): Promise<Receipt> {
  const desk = new Desk(options);
  return desk.order({ type: "approved", feature, files: findFeature(desk.state, feature)?.failure?.files ?? [] });
}

/** Gives a failed, held or dropped feature back to its worker, with two more attempts. */
export const retry = async (feature: string, advice = "", options: ResumeOptions = {}): Promise<Receipt> =>
  new Desk(options).order({ type: "retried", by: "human", feature, advice: advice && words(advice, "The advice") });

/** Reopens a feature that has landed. Its worker gets the comment, and the change lands as a further commit. */
export const requestChanges = async (feature: string, comment: string, options: ResumeOptions = {}): Promise<Receipt> =>
  new Desk(options).order({ type: "reopened", feature, comment: words(comment, "The comment") });

/** Rebuilds the result without a feature and its dependants, and moves the branch once that has passed the gate. */
export const drop = async (feature: string, options: ResumeOptions = {}): Promise<Receipt> =>
  new Desk(options).order({ type: "dropped", feature });

/** Answers one of the lead's questions, which wakes it. */
export async function answer(id: string, text: string, options: ResumeOptions = {}): Promise<Receipt> {
  const desk = new Desk(options);
  const action: Action = { type: "answered", id, answer: words(text, "The answer") };
  desk.require(action);
  const question = desk.state.questions.find((each) => each.id === id)?.question ?? "";
  await desk.write("lead", `You asked "${oneLine(question, 300)}". ${action.answer}`);
  return desk.order(action);
}

/** Writes to the lead, or to a feature's worker, which reads it before its next model call. */
export async function tell(agent: string, text: string, options: RunChoice = {}): Promise<Receipt> {
  const desk = new Desk(options);
  const content = words(text, "The message");
  if (agent === "lead") return desk.toLead(content);
  const feature = findFeature(desk.state, agent);
  const known = [
    ...(desk.state.project ? [] : ["initializer"]),
    "lead",
    ...desk.state.features.map(({ spec }) => spec.id),
  ];
  if (!known.includes(agent)) throw new Refusal(`There is no agent "${agent}". Known: ${list(known, 30)}.`);
  if (feature?.phase === "passed")
    throw new Refusal(`${agent} has landed, and reads no more mail. To reopen it: coppice revise ${agent} "<comment>"`);
  if (feature && ["failed", "held", "dropped"].includes(feature.phase)) {
    throw new Refusal(
      `${agent} is ${feature.phase}, so no worker is on it. To start one: coppice retry ${agent} "<advice>"`,
    );
  }
  await desk.write(agent, content);
  return { state: (await liveOwner(desk.folder)) === undefined ? "waiting" : "live" };
}

/** Adds a feature to the run. Without a check, the lead plans it. */
export async function add(
  description: string,
  { check, ...options }: ResumeOptions & { check?: string } = {},
): Promise<Receipt> {
  const desk = new Desk(options);
  const text = words(description, "The feature");
  if (!desk.state.project)
    throw new Refusal('The run has no plan yet. Write to its planner instead: coppice tell initializer "…"');
  if (check === undefined)
    return desk.toLead(`Add this to the plan with add_features, even if the goal does not ask for it: ${text}`);
  const id = `added-${crypto.randomUUID().slice(0, 4)}`;
  const feature = parse(featureSchema, { id, title: oneLine(text, 72), description: text, check }, "The feature");
  return desk.order({ type: "added", by: "human", features: [feature] });
}

/** Pauses a live run with all work saved, and resolves once it has stopped. */
export async function stop(options: RunChoice = {}): Promise<Receipt> {
  const desk = new Desk(options);
  if ((await liveOwner(desk.folder)) === undefined)
    throw new Refusal(`The run ${desk.folder.id} is not live, so there is nothing to stop.`);
  await desk.send({ type: "stop" });
  for (const end = Date.now() + STOP_WAIT_MS; Date.now() < end; await sleep(50)) {
    if ((await liveOwner(desk.folder)) === undefined) return { state: "done" };
  }
  return { state: "live" };
}
