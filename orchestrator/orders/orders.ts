import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../protocols/errors.ts";
import type { Action } from "../../protocols/journal/events.ts";
import { parse } from "../../protocols/parse.ts";
import { featureSchema } from "../../protocols/plan/plan.ts";
import type { Shown } from "../../protocols/report/account.ts";
import { list, oneLine } from "../../protocols/text/format.ts";
import { dependantsOf, heldChange } from "../../state/holds.ts";
import { findFeature, type RunState } from "../../state/run-state.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { objection } from "../decide/objections.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { OrderSender, type Receipt } from "./sender.ts";

export type { Receipt };

const MAX_WORDS = 20_000;
const STOP_WAIT_MS = 60_000;

function words(text: string, what: string): string {
  if (!text.trim()) throw new Refusal(`${what} is empty. Say what you want.`);
  if (text.length > MAX_WORDS) throw new Refusal(`${what} is over ${MAX_WORDS} characters. Shorten it.`);
  return text.trim();
}

async function order(options: ResumeOptions, actionFor: (sender: OrderSender) => Action): Promise<Receipt> {
  const sender = await OrderSender.find(options, (each) => objection(each.state, actionFor(each)));
  return sender.order(actionFor(sender));
}

/** Says yes to a held feature's change to existing tests. It then goes through the gate again. */
export const approve = async (
  feature: string,
  { change, ...options }: ResumeOptions & Pick<Shown, "change"> = {},
): Promise<Receipt> =>
  order(options, ({ state }) => {
    const held = findFeature(state, feature);
    return {
      type: "approved",
      feature,
      files: held?.failure?.files ?? [],
      change: change ?? (held && heldChange(held)),
    };
  });

/** Gives a failed, held or dropped feature back to its worker, with two more attempts. */
export const retry = async (feature: string, advice = "", options: ResumeOptions = {}): Promise<Receipt> =>
  order(options, () => ({ type: "retried", by: "human", feature, advice: advice && words(advice, "The advice") }));

/** Reopens a feature that has landed. Its worker gets the comment, and the change lands as a further commit. */
export const requestChanges = async (feature: string, comment: string, options: ResumeOptions = {}): Promise<Receipt> =>
  order(options, () => ({ type: "reopened", feature, comment: words(comment, "The comment") }));

/** Rebuilds the result without a feature and its dependants, and moves the branch once that has passed the gate. */
export const drop = async (
  feature: string,
  { dependants, ...options }: ResumeOptions & Pick<Shown, "dependants"> = {},
): Promise<Receipt> =>
  order(options, ({ state }) => ({ type: "dropped", feature, dependants: dependants ?? dependantsOf(state, feature) }));

/** Answers one of the lead's questions, which wakes it. */
export async function answer(id: string, text: string, options: ResumeOptions = {}): Promise<Receipt> {
  const action: Action = { type: "answered", id, answer: words(text, "The answer") };
  const sender = await OrderSender.find(options, ({ state }) => objection(state, action));
  const question = sender.state.questions.find((each) => each.id === id)?.question ?? "";
  await sender.write("lead", `You asked "${oneLine(question, 300)}". ${action.answer}`);
  return sender.order(action);
}

const toLead = async (sender: OrderSender, text: string): Promise<Receipt> =>
  sender.order({ type: "asked", from: "human", to: "lead", id: await sender.write("lead", text), question: text });

function objectionToTelling(state: RunState, agent: string): string | undefined {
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

/** Writes to the lead, or to a feature's worker, which reads it before its next model call. */
export async function tell(agent: string, text: string, options: RunChoice = {}): Promise<Receipt> {
  const content = words(text, "The message");
  const sender = await OrderSender.find(options, ({ state }) => objectionToTelling(state, agent), {
    prefersLive: true,
  });
  if (agent === "lead") return toLead(sender, content);
  await sender.write(agent, content);
  return sender.receipt(sender.isBuilding && (await sender.isLive()) ? "live" : "waiting");
}

/** Adds a feature to the run. Without a check, the lead plans it. */
export async function add(
  description: string,
  { check, ...options }: ResumeOptions & { check?: string } = {},
): Promise<Receipt> {
  const text = words(description, "The feature");
  const sender = await OrderSender.find(options, () => undefined, { prefersLive: true });
  if (!sender.state.project)
    throw new Refusal('The run has no plan yet. Write to its planner instead: coppice tell initializer "…"');
  if (check === undefined)
    return toLead(sender, `Add this to the plan with add_features, even if the goal does not ask for it: ${text}`);
  const id = `added-${crypto.randomUUID().slice(0, 4)}`;
  const feature = parse(featureSchema, { id, title: oneLine(text, 72), description: text, check }, "The feature");
  return sender.order({ type: "added", by: "human", features: [feature] });
}

/** Pauses a live run with all work saved, and resolves once it has stopped. */
export async function stop(options: RunChoice = {}): Promise<Receipt> {
  const sender = await OrderSender.find(options, () => undefined, { prefersLive: true });
  if (!(await sender.isLive()))
    throw new Refusal(`The run ${sender.folder.id} is not live, so there is nothing to stop.`);
  await sender.send({ type: "stop" });
  for (const end = Date.now() + STOP_WAIT_MS; Date.now() < end; await sleep(50)) {
    if (!(await sender.isLive())) return sender.receipt("done");
  }
  return sender.receipt("live");
}
