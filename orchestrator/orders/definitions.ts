// Every order that a person can give: its library function, then its definition, from which the command, the page's
// button and the chat's tool are made. To add an order, add such a pair here.
// Each named export is public. Every command loads this file, so anything heavy is imported when it is used.

import { Refusal } from "../../protocols/errors.ts";
import type { Action } from "../../protocols/journal/events.ts";
import type { Overview, Shown } from "../../protocols/report/account.ts";
import { describeHold } from "../../protocols/report/attention.ts";
import { dollars, list, oneLine, short, unfinishedAmong } from "../../protocols/text.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import type { OrderSender, Receipt } from "./sender.ts";
import type { CarryOut, Order, OrderDefinition } from "./types.ts";

const MAX_WORDS = 20_000;

/** By name. `export *` leaves a default out, so this is no part of the library. */
const orders = new Map<string, Order>();
export default orders;

function define<Usage extends string, Result>(
  carryOut: CarryOut<Usage, Result>,
  order: OrderDefinition<Usage, Result>,
): void {
  orders.set(order.usage.replace(/ .*/, ""), { ...order, carryOut } as Order);
}

const findRun: typeof OrderSender.find = async (...args) => (await import("./sender.ts")).OrderSender.find(...args);

/** Sends one of the journal's actions to the run that can take it. */
async function send(options: ResumeOptions, actionFor: (sender: OrderSender) => Action): Promise<Receipt> {
  const sender = await findRun(options, (each) => each.objectionTo(actionFor(each)));
  return sender.order(actionFor(sender));
}

function words(text: string, what: string): string {
  if (!text.trim()) throw new Refusal(`${what} is empty. Say what you want.`);
  if (text.length > MAX_WORDS) throw new Refusal(`${what} is over ${MAX_WORDS} characters. Shorten it.`);
  return text.trim();
}

/** A phrase around these ids, or nothing if there are none. */
const naming = (ids: readonly string[], before: string, after: string, limit?: number): string =>
  ids.length > 0 ? before + list(ids, limit) + after : "";

/** Writes to the lead, or to a feature's worker, which reads it before its next model call. */
export async function tell(agent: string, text: string, options: RunChoice = {}): Promise<Receipt> {
  const content = words(text, "The message");
  return (await findRun(options, (each) => each.objectionToTelling(agent), { prefersLive: true })).tell(agent, content);
}
define(tell, {
  usage: "tell <agent> <text>",
  summary: "write to the lead or to a feature's worker",
  hint: "its worker",
  shortcut: ["c", "comment"],
  onFeature: ({ state }) => ({
    when: ["waiting", "working", "testing"].includes(state),
    label: "Tell its worker",
    field: "Message",
    explanation: "It reads this before its next model call.",
  }),
  onOverview: () => ({
    target: "lead",
    label: "Tell the lead",
    field: "Message",
    explanation: "This wakes the lead.",
    isLast: true,
  }),
});

/** Adds a feature to the run. Without a check, the lead plans it. */
export async function add(
  description: string,
  { check, ...options }: ResumeOptions & { check?: string } = {},
): Promise<Receipt> {
  const text = words(description, "The feature");
  const sender = await findRun(options, () => undefined, { prefersLive: true });
  if (!sender.state.project)
    throw new Refusal('The run has no plan yet. Write to its planner instead: coppice tell initializer "…"');
  if (check === undefined)
    return sender.tell("lead", `Add this to the plan with add_features, even if the goal does not ask for it: ${text}`);
  const { parse } = await import("../../protocols/parse.ts");
  const { featureSchema } = await import("../../protocols/plan/plan.ts");
  const id = `added-${crypto.randomUUID().slice(0, 4)}`;
  const feature = parse(featureSchema, { id, title: oneLine(text, 72), description: text, check }, "The feature");
  return sender.order({ type: "added", by: "human", features: [feature] });
}
define(add, {
  usage: "add <feature>",
  summary: "add a feature, in words",
  flags: { "--check <command>": "what shows that it works (default: the lead decides)" },
  hint: "a feature, in words",
  onOverview: () => ({
    label: "Add a feature",
    field: "What to build",
    explanation: "The lead turns this into features with checks.",
  }),
});

/** Pauses a live run with all work saved, and resolves once it has stopped. */
export async function stop(options: RunChoice = {}): Promise<Receipt> {
  return (await findRun(options, () => undefined, { prefersLive: true })).stop();
}
define(stop, {
  usage: "stop",
  summary: "pause the live run, with all work saved",
  inHeader: ({ state }) => ({
    when: state === "running",
    label: "Stop",
    explanation: "The run pauses with all work saved, and can be resumed.",
  }),
  async reply({ state, run }, options) {
    if (state !== "done") return undefined;
    const { status } = await import("../../state/runs/read-status.ts");
    const isOver = (await status({ cwd: options.cwd, run: run ?? options.run })).state === "finished";
    return {
      message: isOver ? "It has stopped. The run is finished." : "The run is paused.",
      needsResume: !isOver,
      run,
    };
  },
});

/** Answers one of the lead's questions, which wakes it. */
export async function answer(id: string, text: string, options: ResumeOptions = {}): Promise<Receipt> {
  const action: Action = { type: "answered", id, answer: words(text, "The answer") };
  const sender = await findRun(options, (each) => each.objectionTo(action));
  const question = sender.state.questions.find((each) => each.id === id)?.question ?? "";
  await sender.write("lead", `You asked "${oneLine(question, 300)}". ${action.answer}`);
  return sender.order(action);
}
define(answer, {
  usage: "answer <id> <text>",
  summary: "answer one of the lead's questions",
  onQuestion: ({ question }) => ({ label: "Answer", field: "Your answer", explanation: question }),
});

/** Says yes to a held feature's change to existing tests. It then goes through the gate again. */
export async function approve(
  feature: string,
  { change, ...options }: ResumeOptions & Pick<Shown, "change"> = {},
): Promise<Receipt> {
  const { heldChange } = await import("../../state/holds.ts");
  return send(options, ({ state }) => {
    const held = state.features.find(({ spec }) => spec.id === feature);
    return {
      type: "approved",
      feature,
      files: held?.failure?.files ?? [],
      change: change ?? (held && heldChange(held)),
    };
  });
}
define(approve, {
  usage: "approve <feature>",
  summary: "allow a held change to your tests",
  flags: { "--change <id>": "only this change (default: the one that was last shown)" },
  hint: "a held test change",
  shortcut: ["y", "approve"],
  shownOptions: ["change"],
  onFeature: ({ id, state, failure, change, changes }) => ({
    when: state === "held",
    label: "Approve test change",
    tone: "primary",
    explanation: `${id} may change what these expect: ${list(failure?.files ?? [], 30)}. It then goes through the gate again.`,
    inChat: change && `${describeHold(failure)}\nSee: git show ${short(changes.at(-1)?.commit ?? "")}\n`,
    // With nothing held now, a yes must not fall to what is held by the time that it is given.
    shown: { change: change ?? "" },
  }),
});

/** Gives a failed, held or dropped feature back to its worker, with two more attempts. */
export const retry = async (feature: string, advice = "", options: ResumeOptions = {}): Promise<Receipt> =>
  send(options, () => ({ type: "retried", by: "human", feature, advice: advice && words(advice, "The advice") }));
define(retry, {
  usage: "retry <feature> [advice]",
  summary: "give a failed feature back to its worker",
  shortcut: ["r", "retry"],
  onFeature: ({ state }) => ({
    when: ["failed", "held", "dropped"].includes(state),
    label: "Retry",
    field: "Advice (optional)",
    explanation: "Its worker goes on in the same conversation, with two more attempts.",
  }),
});

/** Reopens a feature that has landed. Its worker gets the comment, and the change lands as a further commit. */
export const requestChanges = async (feature: string, comment: string, options: ResumeOptions = {}): Promise<Receipt> =>
  send(options, () => ({ type: "reopened", feature, comment: words(comment, "The comment") }));
define(requestChanges, {
  usage: "revise <feature> <comment>",
  summary: "ask for changes to a feature that has landed",
  hint: "after it has landed",
  shortcut: ["c", "comment"],
  onFeature: ({ state }) => ({
    when: ["passed", "satisfied"].includes(state),
    label: "Request changes",
    field: "Comment",
    explanation: "Its worker gets your comment. The change goes through the gate, and lands as a further commit.",
  }),
});

/** Rebuilds the result without a feature and its dependants, and moves the branch once that has passed the gate. */
export async function drop(
  feature: string,
  { dependants, ...options }: ResumeOptions & Pick<Shown, "dependants"> = {},
): Promise<Receipt> {
  const { dependantsOf } = await import("../../state/holds.ts");
  return send(options, ({ state }) => ({
    type: "dropped",
    feature,
    dependants: dependants ?? dependantsOf(state, feature),
  }));
}
define(drop, {
  usage: "drop <feature>",
  summary: "rebuild the result without it and its dependants",
  shortcut: ["d", "drop"],
  shownOptions: ["dependants"],
  onFeature: ({ id, state, dependants }) => ({
    when: state !== "dropped",
    label: "Drop",
    tone: "danger",
    explanation: `The result is rebuilt without ${id}${naming(dependants, " and what depends on it (", ")")}, and tested again. If that fails, nothing changes. The work stays on its own branch.`,
    inChat: naming(dependants, "These go with it: ", "\n", 30),
    shown: { dependants },
  }),
});

// The functions of the next three are whole jobs, which live in lifecycle/ and ship/.

define(async (options) => (await import("../lifecycle/run.ts")).resume(options), {
  usage: "resume",
  summary: "go on with a run",
  kind: "build",
  inHeader: ({ state, budgetUsd }) => ({
    when: ["paused", "interrupted", "planned"].includes(state),
    label: "Resume",
    tone: "primary",
    explanation: `Agents go on working. That spends money, up to the budget of ${dollars(budgetUsd)}.`,
  }),
});

const canShip = ({ state, features, acceptedInto }: Overview): boolean =>
  state !== "running" && features.some(({ passes }) => passes) && !acceptedInto;
const yourBranch = ({ checkedOut }: Overview): string => checkedOut ?? "the branch that you are on";
const whereYouAre = ({ tip, checkedOut }: Overview): string =>
  `The result is at ${short(tip)}, and you are on ${checkedOut ?? "no branch"}.\n`;

define(async (options) => (await import("../ship/accept.ts")).accept(options), {
  usage: "accept",
  summary: "merge the result into the branch that you are on",
  kind: "ship",
  hint: "merges into their branch",
  shortcut: ["a", "accept"],
  shownOptions: ["tip", "into"],
  inHeader: (run) => ({
    when: canShip(run),
    label: "Accept",
    tone: run.state === "finished" ? "primary" : undefined,
    isLast: true,
    explanation: `Merges ${run.branch} into ${yourBranch(run)}. If that has moved, the merge is tested first. Uncommitted work is left alone.${naming(unfinishedAmong(run.features), "\n\nNot finished: ", ". Only what has landed is merged.")}`,
    inChat: whereYouAre(run),
    shown: { tip: run.tip, into: run.checkedOut },
  }),
  reply: ({ into, commit, wasRetested, unfinished }) => ({
    message: `${into} holds the result, at ${short(commit)}.${wasRetested ? " The merge passed the tests first." : ""}${naming(unfinished, " Not finished: ", ".")}`,
  }),
});

define(async (options) => (await import("../ship/update.ts")).update(options), {
  usage: "update",
  summary: "move the run onto the commit that you are on",
  kind: "ship",
  hint: "moves the run onto their branch as it is now",
  shortcut: ["u", "update"],
  shownOptions: ["into"],
  inHeader: (run) => ({
    when: canShip(run) && run.hasMoved,
    label: "Update",
    explanation: `Moves the run onto ${yourBranch(run)} as it is now. What still applies and passes lands again, with no model. The rest goes to its workers when you resume.`,
    inChat: whereYouAre(run),
    shown: { into: run.checkedOut },
  }),
  reply({ onto, commit, unfinished, state }) {
    const needsResume = state === "waiting";
    const next = needsResume ? "The rest waits until the run is resumed." : "Take it with: coppice accept";
    return {
      message: `The run stands on ${onto}, at ${short(commit)}.${naming(unfinished, " Not landed: ", ".")} ${next}`,
      needsResume,
    };
  },
});
