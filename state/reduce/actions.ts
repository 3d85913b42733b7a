import type { Action } from "../../protocols/journal/events.ts";
import type { Failure, Proof } from "../../protocols/journal/evidence.ts";
import { type Feature, graphProblems, MAX_FEATURES } from "../../protocols/plan/plan.ts";
import { describeHold } from "../../protocols/report/attention.ts";
import { list } from "../../protocols/text.ts";
import { featureCapReached } from "../caps.ts";
import { type FeatureState, reopened } from "../feature-state.ts";
import { dependantsOf, heldChange, heldIds } from "../holds.ts";
import {
  changeFeature,
  featureOf,
  findFeature,
  noSuchFeature,
  type RunState,
  wakeLead,
  withFeature,
} from "../run-state.ts";
import { drop } from "./drop.ts";
import { retry, withPlan, withSpecs } from "./plan.ts";
import { leaveGate } from "./queue.ts";

const MAX_RESCUES = 2;
const MIN_LEAD_FEATURES = 10;

type Of<Type extends Action["type"]> = Extract<Action, { type: Type }>;

interface Rule<Given> {
  /** Why it may not be done now, if there is a reason. The bounds here make every run end. */
  objection?(state: RunState, action: Given): string | undefined;
  effect(state: RunState, action: Given): RunState;
}

/** An objection to an action on one feature, which must exist. */
const about =
  <Given extends { feature: string }>(
    objectionTo: (feature: FeatureState, action: Given, state: RunState) => string | undefined,
  ) =>
  (state: RunState, action: Given): string | undefined => {
    const feature = findFeature(state, action.feature);
    return feature ? objectionTo(feature, action, state) : noSuchFeature(state, action.feature);
  };

const unlessSettled = about<Of<"abandoned" | "prioritized">>(({ phase }, { feature: id, by }) => {
  if (phase === "dropped") return `${id} has been dropped.`;
  if (phase === "held" && by === "lead") return `${id} is held for the human.`;
  return phase === "passed" ? `${id} has already landed.` : undefined;
});

/** The plan's features once these are added. A feature that is split depends on its parts. */
const specsWith = (state: RunState, { features, partsOf }: Of<"added">): Feature[] => [
  ...state.features.map(({ spec }) =>
    spec.id === partsOf ? { ...spec, dependsOn: [...spec.dependsOn, ...features.map(({ id }) => id)] } : spec,
  ),
  ...features,
];

/** What the lead and the human may do to a run, and what comes of it. The schemas are in protocols/journal/events.ts. */
const RULES: { [Type in Action["type"]]: Rule<Of<Type>> } = {
  amended: {
    objection: ({ history }, { plan }) => {
      const kept = new Set(plan.features.map(({ id }) => id));
      const lost = [...new Set(history.map(({ feature }) => feature))].filter((id) => !kept.has(id));
      if (lost.length === 0) return undefined;
      return `${list(lost)} already landed, and must stay in the plan. To take a feature out of the result, use: coppice drop`;
    },
    effect: (state, { plan, digest }) => ({ ...withPlan(state, plan), planDigest: digest ?? state.planDigest }),
  },
  added: {
    objection: (state, action) => {
      const { by, features, partsOf } = action;
      const byLead = state.features.filter(({ addedBy }) => addedBy === "lead").length;
      const allowed = Math.max(MIN_LEAD_FEATURES, state.features.length - byLead);
      if (by === "lead" && byLead + features.length > allowed) return `The lead may add ${allowed} features in all.`;
      if (by === "lead" && features.some(({ kind, changesTests, tests }) => kind || changesTests || tests))
        return "Only the human can grant kind, changesTests or tests.";
      if (state.features.length + features.length > MAX_FEATURES)
        return `A run holds at most ${MAX_FEATURES} features.`;
      const problem = graphProblems(specsWith(state, action))[0];
      if (problem || partsOf === undefined) return problem;
      return objection(state, { type: "retried", by, feature: partsOf, advice: "" });
    },
    effect: (state, action) => {
      const { by, features, partsOf } = action;
      const next = withSpecs(state, specsWith(state, action), by);
      if (partsOf === undefined) return next;
      const advice = `This feature was split, and its parts (${features.map(({ id }) => id).join(", ")}) are now built. Finish what remains.`;
      return act(next, { type: "retried", by, feature: partsOf, advice });
    },
  },
  retried: {
    objection: about((feature, { feature: id, by }, state) => {
      const { phase, rescues } = feature;
      if (phase !== "failed" && !(by === "human" && (phase === "held" || phase === "dropped")))
        return `${id} is ${phase}; only a feature that has failed can be retried or split.`;
      if (by === "lead" && rescues >= MAX_RESCUES) return `${id} has been retried or split ${MAX_RESCUES} times.`;
      return featureCapReached(state, feature);
    }),
    effect: (state, { feature: id, advice, by }) =>
      changeFeature(retry(state, id, advice), id, { rescues: featureOf(state, id).rescues + Number(by === "lead") }),
  },
  abandoned: {
    objection: unlessSettled,
    effect: (state, { feature: id, by, reason }) => {
      const failure: Failure = { kind: "gave_up", summary: `The ${by} gave it up: ${reason}` };
      return leaveGate(withFeature(state, { ...featureOf(state, id), phase: "failed", failure }), id);
    },
  },
  prioritized: {
    objection: unlessSettled,
    effect: (state, { feature }) => changeFeature(state, feature, { priority: state.seq }),
  },
  approved: {
    objection: about((feature, { feature: id, change: shown }, state) => {
      const change = heldChange(feature);
      if (!change) return `${id} is not held for approval. Held: ${list(heldIds(state)) || "none"}.`;
      if ((shown ?? change) === change) return undefined;
      return `${id} now holds another change than the one that you were shown, so nothing is approved. ${describeHold(feature.failure)}\nRead it on the review page or with coppice status. Then: coppice approve ${id} --change ${change}`;
    }),
    effect: (state, { feature: id, files }) => {
      const features = state.features.map((feature): FeatureState => {
        if (feature.phase !== "held") return feature;
        // What other held work clashed with may land now.
        if (feature.spec.id !== id) return { ...feature, isSetAside: false };
        return { ...feature, phase: "submitted", failure: undefined, approved: [...feature.approved, ...files] };
      });
      return { ...state, features, closingNote: undefined };
    },
  },
  reopened: {
    objection: about((feature, { feature: id }, state) =>
      feature.phase === "passed"
        ? featureCapReached(state, feature)
        : `${id} has not landed. Use retry if it has failed, or tell to write to its worker.`,
    ),
    effect: (state, { feature: id, comment }) => {
      const feature = featureOf(state, id);
      const proof: Proof =
        feature.proof && feature.proof.before !== "already_satisfied" ? feature.proof : { before: "exempt" };
      const next = withFeature(state, {
        ...reopened(feature),
        phase: "pending",
        isMidAttempt: false,
        revision: { comment, proof },
      });
      return retry(next, id, `The feature has landed, and a person who read it asks for changes: ${comment}`);
    },
  },
  dropped: {
    objection: about(({ phase }, { feature: id, dependants }, state) => {
      if (phase === "dropped") return `${id} has been dropped.`;
      const unseen = dependantsOf(state, id).filter((other) => dependants?.includes(other) === false);
      if (unseen.length === 0) return undefined;
      return `A drop of ${id} would now take ${list(unseen)} too, so nothing is dropped. Drop it again if you mean that.`;
    }),
    effect: (state, { feature }) => drop(state, feature),
  },
  answered: {
    objection: ({ questions }, { id }) => {
      const open = questions.map((question) => question.id);
      return open.includes(id) ? undefined : `There is no open question "${id}". Open: ${list(open) || "none"}.`;
    },
    effect: (state, { id }) =>
      wakeLead({ ...state, questions: state.questions.filter((question) => question.id !== id) }, { kind: "answer" }),
  },
  asked: {
    effect: (state, { id, from, to, question }) => {
      if (to === "human") return { ...state, questions: [...state.questions, { id, from, question }] };
      const next = changeFeature(state, from, { questions: (findFeature(state, from)?.questions ?? 0) + 1 });
      return wakeLead(next, from === "human" ? { kind: "message" } : { kind: "question", feature: from });
    },
  },
};

const ruleFor = ({ type }: Action): Rule<Action> => RULES[type] as Rule<Action>;

export const isAction = (event: { type: string }): event is Action => event.type in RULES;

export function objection(state: RunState, action: Action): string | undefined {
  if (state.dropping && action.type !== "asked" && action.type !== "answered")
    return `The result is being rebuilt without ${list(state.dropping)}. Try again when that is done. If it was interrupted: coppice resume`;
  return ruleFor(action).objection?.(state, action);
}

export const act = (state: RunState, action: Action): RunState => ruleFor(action).effect(state, action);
