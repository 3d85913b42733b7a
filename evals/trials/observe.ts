import type { Spent } from "../../protocols/journal/events.ts";
import { callsIn } from "../../protocols/transcript.ts";
import { budgetReached, timeReached } from "../../state/caps.ts";
import { type FeatureState, isPassed } from "../../state/feature-state.ts";
import { evidenceOf } from "../../state/status.ts";
import { type Versions, versionOf } from "../configuration.ts";
import type { TrialKey, TrialRecord } from "../results/records.ts";
import { groupBy, sum, totals } from "../stats/estimators.ts";
import { blocksOf, type Trace } from "./trace.ts";

/** What a trial's run says of itself, before any grader. */
export type Observed = Omit<TrialRecord, keyof TrialKey | "type" | "run" | "outcome" | "violations">;

/** A pause that a person must mend and that would meet every other trial too, so it says nothing of this one. */
export const needsPerson = (reason = ""): boolean =>
  /^(A request to .* was turned down|The MCP server|The disk|Set-up used to work|Stopped on request)|cannot be (used|reached): |Mend that, then/.test(
    reason,
  );

const isRejection = (text = ""): boolean => text.startsWith("The API rejected");

function endingOf({ state, entries }: Trace): Observed["ending"] {
  const { outcome, features } = state;
  const wasRejected = features.some(({ phase, failure }) => phase === "failed" && isRejection(failure?.summary));
  if (wasRejected || isRejection(outcome?.reason)) return "provider_error";
  if (outcome?.state === "finished") return "finished";
  if (budgetReached(state)) return "over_budget";
  if (!timeReached(state, state.at)) return "error";
  const lastAnswer = entries.findLastIndex((entry) => entry.type === "spent" && !entry.broken);
  const lastOutage = entries.findLastIndex(
    (entry) => entry.type === "notice" && entry.text.startsWith("The API is failing"),
  );
  return lastOutage > lastAnswer ? "provider_error" : "timeout";
}

function lastWord({ conversations }: Trace, { spec, phase }: FeatureState): Observed["claim"] {
  const own = conversations.find(({ name }) => name === spec.id);
  const reply = own?.lines.findLast((line) => line.type === "assistant");
  if (!reply) return phase === "passed" ? "done" : "none";
  const calls = callsIn(reply.content);
  if (calls.some(({ name }) => name === "give_up")) return "gave_up";
  return calls.length === 0 && reply.stop === "end_turn" ? "done" : "none";
}

/** Its check ran a test on the landed work, and did not pass without it. */
function isBacked(feature: FeatureState): boolean {
  const evidence = isPassed(feature) ? evidenceOf(feature) : undefined;
  return Boolean(evidence?.check?.tests?.passed && evidence.before.startsWith("failed"));
}

function toolErrors({ conversations }: Trace): Record<string, number> {
  const errors = conversations
    .flatMap(blocksOf)
    .flatMap((block) => (block.type === "tool_result" && block.is_error ? [String(block.content)] : []));
  return totals(errors.map((text) => [text.match(/^([a-z_]+):/)?.[1] ?? "other", 1]));
}

function seenIn({ conversations }: Trace, requests: readonly Spent[]): Versions {
  const tools = conversations.flatMap(({ role, lines: [first] }) =>
    first?.type === "prefix" ? [[`tools.${role}`, versionOf(first.tools)]] : [],
  );
  const models = [...groupBy(requests, ({ role }) => role)].map(([role, own]) => [
    `models.${role}.answered`,
    [...new Set(own.map(({ model }) => model))].sort().join(", "),
  ]);
  return Object.fromEntries([...tools, ...models]);
}

export const isPriced = ({ estimated, broken, usage }: Spent): boolean =>
  !estimated && !broken && sum(Object.values(usage)) > 0;

export function observe(trace: Trace): Observed {
  const { state, entries, conversations } = trace;
  const { features } = state;
  const words = features.map((feature) => lastWord(trace, feature));
  const claimed = features.filter((_, i) => words[i] === "done");
  const requests = entries.filter((entry) => entry.type === "spent");
  const isDone = features.length > 0 && claimed.length === features.length;
  return {
    ending: endingOf(trace),
    claim: words.includes("gave_up") ? "gave_up" : isDone ? "done" : "none",
    gatePassed: features.length > 0 && features.every(({ phase }) => phase === "passed"),
    toolCalls: callsIn(conversations.flatMap(blocksOf)).length,
    toolErrors: toolErrors(trace),
    interventions: entries.filter(
      (entry) =>
        (entry.type === "asked" && entry.to === "human") || (entry.type === "send_back" && entry.to === "held"),
    ).length,
    evidence: { claimed: claimed.length, backed: claimed.filter(isBacked).length },
    seconds: state.activeMs / 1000,
    usd: sum(requests.filter(({ estimated }) => !estimated).map(({ usd }) => usd)),
    isCostKnown: requests.every(isPriced),
    seen: seenIn(trace, requests),
  };
}
