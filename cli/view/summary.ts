import { describeEvidence } from "../../protocols/describe.ts";
import { count, dollars, list, oneLine, printable, quote, short } from "../../protocols/text.ts";
import type { FeatureStatus, RunStatus } from "../../state/status.ts";

export const MARKS: Record<FeatureStatus["state"], string> = {
  waiting: "·",
  working: "▸",
  testing: "▸",
  passed: "✔",
  satisfied: "✔",
  held: "?",
  failed: "✖",
  blocked: "-",
};

export function duration(seconds: number): string {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours > 0) return `${hours} h ${minutes} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

export function headline({ features, spendUsd, estimated, budgetUsd, seconds }: RunStatus): string {
  const passing = features.filter(({ passes }) => passes).length;
  const progress = features.length > 0 ? `${passing} of ${count(features.length, "feature")} pass` : "No plan yet";
  return `${progress} · ${estimated ? "an estimated " : ""}${dollars(spendUsd)} of ${dollars(budgetUsd)} · ${duration(seconds)}`;
}

function detailsOf({ id, state, failure, evidence, branch }: FeatureStatus, { folder }: RunStatus): string[] {
  if (evidence) return [describeEvidence(evidence), ...evidence.flags];
  if (!failure || (state !== "failed" && state !== "held")) return [];
  const log = failure.log ? [`Log: ${folder}/${failure.log}`] : [];
  if (state === "failed") return [failure.summary, ...log, ...(branch ? [`Its work: git show ${branch}`] : [])];
  return [
    `It changes what your tests expect: ${list(failure.files ?? [])}`,
    ...log,
    `See: git show ${branch} -- ${(failure.files ?? []).slice(0, 20).map(quote).join(" ")}`,
    `Then: coppice approve ${id}, or coppice retry ${id} "<advice>"`,
  ];
}

function featureLines(feature: FeatureStatus, status: RunStatus): string[] {
  const state = feature.state === "satisfied" ? "already satisfied" : feature.state;
  return [
    `${MARKS[feature.state]} ${feature.id}  ${oneLine(feature.title, 100)} (${state})`,
    ...detailsOf(feature, status).map((line) => `    ${oneLine(line, 1000)}`),
  ];
}

function nextSteps({ state, reason, branch, base, tip, folder, features }: RunStatus): string[] {
  if (state === "planned")
    return [`The plan is in ${folder}/feature-list.json`, "Read it, edit it if you like, then: coppice resume"];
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
    ...(hasWork ? [`Take it with: git merge ${quote(branch)}`] : []),
    ...(failed ? [`To try a feature again: coppice retry ${failed.id} "<advice>" && coppice resume`] : []),
  ];
}

/** The account of a run. With `onlyOpen`, features that pass are left out. */
export function summary(status: RunStatus, onlyOpen = false): string {
  const { features, flaky, questions, leadNote } = status;
  const sections = [
    features.filter(({ passes }) => !(onlyOpen && passes)).flatMap((feature) => featureLines(feature, status)),
    flaky.length > 0 ? [`Flaky tests: ${list(flaky)}`] : [],
    questions.map(({ from, question }) => `Question from ${from}: ${question}`),
    leadNote ? [`The lead says: ${leadNote}`] : [],
    [headline(status), ...nextSteps(status)],
  ];
  return `${printable(
    sections
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join("\n"))
      .join("\n\n"),
  )}\n`;
}
