import { join } from "node:path";
import type { Draft } from "../../protocols/message.ts";
import { describeEvidence } from "../../protocols/report/describe.ts";
import { bothEnds, clip, dollars, list, oneLine, paragraphs } from "../../protocols/text.ts";
import { type FeatureState, type InPhase, isPassed } from "../../state/feature-state.ts";
import type { RunState } from "../../state/run-state.ts";
import { evidenceOf, statusOf } from "../../state/status.ts";
import { deliverMail, turnCap } from "../../workers/agent/hooks.ts";
import { LEAD_ROLE } from "../../workers/roles/lead.ts";
import { asData, bullets, describeFeature } from "../../workers/roles/prompt.ts";
import { describeFailure } from "../../workers/roles/worker.ts";
import { diffFor } from "../agents/diff.ts";
import { leadTools } from "../agents/lead-tools.ts";
import { describeFindings } from "../agents/lesson-tools.ts";
import { mailboxOf } from "../agents/mail-tool.ts";
import type { Perform, RunStore } from "../engine/context.ts";

const TURNS_PER_WAKE = 30;
const MAX_STUCK_SHOWN = 8;

/** A worker's words reach the lead only here, for a feature that has landed. */
function resultOf(feature: InPhase<"passed">): Draft {
  const { spec, submission, round } = feature;
  const evidence = evidenceOf(feature);
  const said = submission.summary && `Its worker says: ${oneLine(submission.summary, 600)}`;
  const content = [
    `${spec.id} (${oneLine(spec.title, 100)}) landed. ${describeEvidence(evidence)}`,
    ...evidence.flags,
    said,
  ]
    .filter(Boolean)
    .join("\n");
  return { request_id: `result-${spec.id}-${round}`, from_agent: "gate", kind: "result", content };
}

async function describeStuck(
  store: RunStore,
  { spec, failure, failedAttempts, saved, submission }: InPhase<"failed">,
): Promise<string> {
  const diff = saved && (await diffFor(store, saved, submission?.files ?? [], 6000));
  return paragraphs(
    clip(describeFeature(spec), 3000),
    `Failed attempts: ${failedAttempts}. What the gate last found:`,
    bothEnds(describeFailure(failure), 4000),
    diff && `Its work so far:\n${asData("diff", diff)}`,
  );
}

async function wakeMessage(
  store: RunStore,
  state: RunState,
  reasons: readonly string[],
  closing: boolean,
): Promise<string> {
  const { features } = statusOf(state, "");
  const tally = [...new Set(features.map((feature) => feature.state))].map((name) => {
    const ids = features.filter((feature) => feature.state === name).map(({ id }) => id);
    return `${ids.length} ${name}: ${list(ids, 20)}`;
  });
  // The job has its reasons in words. They are the first of the state's.
  const wokenBy = (kind: "stuck" | "question"): FeatureState[] => {
    const ids = state.leadReasons.slice(0, reasons.length).map((reason) => reason.kind === kind && reason.feature);
    return state.features.filter(({ spec }) => ids.includes(spec.id));
  };
  const stuck = wokenBy("stuck").filter((feature) => feature.phase === "failed");
  const details = await Promise.all(stuck.slice(0, MAX_STUCK_SHOWN).map((feature) => describeStuck(store, feature)));
  return paragraphs(
    reasons.length > 0 && `You are woken because ${list([...new Set(reasons)], 30)}.`,
    ...details,
    ...wokenBy("question")
      .slice(0, MAX_STUCK_SHOWN)
      .map(({ spec }) => clip(describeFeature(spec), 3000)),
    `The run has spent ${dollars(state.spendUsd)} of ${dollars(state.limits.budget)}. Features:\n${bullets(tally)}`,
    closing && describeFindings(state),
    closing && "Nothing else is left to do. Unless you add or retry something, the run ends with your reply.",
  );
}

export const lead: Perform<"lead"> = async (context, { reasons, closing }, scope) => {
  const { state, folder, inboxes } = context;
  const about = paragraphs(
    `The goal:\n${asData("goal", bothEnds(state.header.goal, 20_000))}`,
    context.agents.guidance.memory,
  );
  const agent = context.agents.open(scope, {
    role: "lead",
    path: join(folder.agent("lead"), "transcript.jsonl"),
    prompt: LEAD_ROLE,
    about,
    tools: leadTools(context),
  });
  const { transcript } = agent;
  const mailbox = mailboxOf(context, "lead");
  const wake: Draft = {
    request_id: `wake-${state.leadWakes}-${reasons.length}-${closing}`,
    from_agent: "orchestrator",
    kind: "task",
    content: await wakeMessage(context, state, reasons, closing),
  };
  await inboxes.send("lead", ...state.features.filter(isPassed).map(resultOf), wake);
  await deliverMail(transcript, mailbox, true);
  const lastTurn = transcript.replies + TURNS_PER_WAKE;
  const ending = await agent.run([
    () => deliverMail(transcript, mailbox),
    turnCap(transcript, () => lastTurn - transcript.replies, ""),
  ]);
  return { type: "led", note: ending.kind === "replied" ? clip(ending.text, 4000) : "" };
};
