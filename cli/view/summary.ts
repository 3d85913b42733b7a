import { describeHold, describeWait, warningsAbout } from "../../protocols/report/attention.ts";
import { describeEvidence } from "../../protocols/report/describe.ts";
import type { FeatureStatus, RunStatus } from "../../protocols/report/status.ts";
import { dollars, duration, list, oneLine, paragraphs, printable, quote, short, tally } from "../../protocols/text.ts";
import { runningLine } from "./progress.ts";

/** In the live view's order: what is happening comes first, then what needs a person. */
export const MARKS: Record<FeatureStatus["state"], string> = {
  working: "▸",
  testing: "▸",
  held: "?",
  failed: "✖",
  waiting: "·",
  blocked: "-",
  passed: "✔",
  satisfied: "✔",
  dropped: "-",
};

export function headline({ features, spendUsd, estimated, budgetUsd, seconds }: RunStatus): string {
  const progress = features.length > 0 ? tally(features) : "No plan yet";
  return `${progress} · ${estimated ? "an estimated " : ""}${dollars(spendUsd)} of ${dollars(budgetUsd)} · ${duration(seconds)}`;
}

function detailsOf(feature: FeatureStatus, { folder }: RunStatus): string[] {
  const { id, state, failure, evidence, branch, landsWith, reason, change } = feature;
  if (evidence) return [describeEvidence(evidence)];
  if (landsWith && state !== "held") return [describeWait(landsWith)];
  if (!failure || (state !== "failed" && state !== "held")) return [];
  const log = failure.log ? [`Log: ${folder}/${failure.log}`] : [];
  if (state === "failed") return [failure.summary, ...log, ...(branch ? [`Its work: git show ${branch}`] : [])];
  return [
    describeHold(failure),
    ...(reason ? [`Its worker says: ${reason}`] : []),
    ...log,
    `See: git show ${branch} -- ${(failure.files ?? []).slice(0, 20).map(quote).join(" ")}`,
    `Then: coppice approve ${id} --change ${change}, or coppice retry ${id} "<advice>"`,
  ];
}

function featureLines(feature: FeatureStatus, status: RunStatus): string[] {
  const state = feature.state === "satisfied" ? "already satisfied" : feature.state;
  return [
    `${MARKS[feature.state]} ${feature.id}  ${oneLine(feature.title, 100)} (${state})`,
    ...[...detailsOf(feature, status), ...warningsAbout(feature).flags].map((line) => `    ${oneLine(line, 1000)}`),
  ];
}

function nextSteps({ state, reason, branch, base, tip, folder, features, acceptedInto }: RunStatus): string[] {
  if (state === "planned")
    return [`The plan is in ${folder}/feature-list.json`, "Read it, edit it if you like, then: coppice resume"];
  if (acceptedInto && state === "finished") return [`The result has been merged into ${acceptedInto}.`];
  const hasWork = tip !== base && features.some(({ passes }) => passes);
  const where = hasWork
    ? [`The work is on the branch ${branch}. Read it with: git log -p ${quote(branch)} --not ${short(base)}`]
    : ["Nothing has landed."];
  if (state === "running") return [...where, "The run is live."];
  if (state === "interrupted") return [...where, "The run was interrupted. Go on with: coppice resume"];
  if (state === "paused") return [...where, `Paused. ${reason}`];
  const failed = features.find((feature) => feature.state === "failed");
  return [
    ...where,
    ...(hasWork ? ["Judge it with: coppice review. Then take it with: coppice accept, or coppice pr"] : []),
    ...(failed ? [`To try a feature again: coppice retry ${failed.id} "<advice>" && coppice resume`] : []),
  ];
}

/** The account of a run. With `onlyOpen`, features that pass are left out. */
export function summary(status: RunStatus, onlyOpen = false): string {
  const { features, flaky, failing = [], questions, leadNote } = status;
  const sections = [
    features.filter(({ passes }) => !(onlyOpen && passes)).flatMap((feature) => featureLines(feature, status)),
    failing.length > 0 ? [`Tests that failed before the run, and still do: ${list(failing, 20)}`] : [],
    (status.running ?? []).flatMap((each) => [runningLine(each), `    Log: ${each.log}`]),
    flaky.length > 0 ? [`Flaky tests: ${list(flaky)}`] : [],
    questions.map(({ id, question }) => `The lead asks: ${question}\n    Answer with: coppice answer ${id} "<text>"`),
    status.failedDrop ? [status.failedDrop] : [],
    leadNote ? [`The lead says: ${leadNote}`] : [],
    [headline(status), ...nextSteps(status)],
  ];
  return `${printable(paragraphs(...sections.map((lines) => lines.join("\n"))))}\n`;
}
