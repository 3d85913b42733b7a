import { list } from "../text.ts";
import type { FeatureStatus, RunStatus, Warnings } from "./status.ts";

export interface Concern {
  feature?: string;
  question?: string;
  text: string;
}

export interface Attention {
  kind: "question" | "held" | "failed" | "failing" | "weak" | "finding" | "flagged" | "flaky";
  title: string;
  concerns: Concern[];
}

/** What the gate could not show about a feature that passes, if anything. */
export function weaknessOf({ evidence }: FeatureStatus): string | undefined {
  if (!evidence) return undefined;
  if (evidence.before === "already_satisfied") return "Its check passed before any work, so nothing was built.";
  if (evidence.before === "exempt") return "No test can show this kind of work, so only the reviewer judged it.";
  if (!evidence.check?.tests) return "Its check counts no tests, so its exit status alone decided.";
  if (evidence.before === "failed_to_load")
    return "Without the change its check could not load, so no assertion was seen to fail.";
  return evidence.before === "ran_no_test"
    ? "Without the change its check ran no test, so no assertion was seen to fail."
    : undefined;
}

/** About what a feature has in the result, even while it is reopened. */
export const warningsAbout = ({ evidence, earlier }: FeatureStatus): Warnings =>
  evidence ?? earlier ?? { flags: [], findings: [] };

export function notesOn(feature: FeatureStatus): string[] {
  const { flags, findings } = warningsAbout(feature);
  return [...flags, ...findings.map((finding) => `Reviewer: ${finding}`)];
}

export const describeHold = (failure: FeatureStatus["failure"]): string =>
  `It needs your yes for ${list(failure?.files ?? [])}. ${failure?.summary}`;

export const describeWait = (held: readonly string[]): string =>
  `It is built, tested and reviewed, and lands when you approve ${list(held)}.`;

/** What needs a person's eyes, most urgent first. */
export function attentionOf({ features, questions, flaky, failing = [], failedDrop }: RunStatus): Attention[] {
  const each = (texts: (feature: FeatureStatus) => readonly (string | false | undefined)[]): Concern[] =>
    features.flatMap((feature) => texts(feature).flatMap((text) => (text ? [{ feature: feature.id, text }] : [])));
  const blocked = features.filter(({ state, landsWith }) => state === "blocked" && !landsWith).map(({ id }) => id);
  const loose = [blocked.length > 0 && `Blocked by what they depend on: ${list(blocked, 20)}.`, failedDrop];
  const groups: Attention[] = [
    {
      kind: "question",
      title: "Questions for you",
      concerns: questions.map(({ id, question }) => ({ question: id, text: question })),
    },
    {
      kind: "held",
      title: "Held test changes",
      concerns: each(({ state, failure, landsWith }) => [
        state === "held" && describeHold(failure),
        landsWith && describeWait(landsWith),
      ]),
    },
    {
      kind: "failed",
      title: "Failures",
      concerns: [
        ...each(({ state, failure }) => [state === "failed" && failure?.summary]),
        ...loose.flatMap((text) => (text ? [{ text }] : [])),
      ],
    },
    {
      kind: "failing",
      title: "Tests that failed before the run, and still do",
      concerns: failing.map((text) => ({ text })),
    },
    { kind: "flagged", title: "Edits to tests and settings", concerns: each((one) => warningsAbout(one).flags) },
    { kind: "weak", title: "Weak evidence", concerns: each((feature) => [weaknessOf(feature)]) },
    { kind: "finding", title: "Reviewer findings", concerns: each((one) => warningsAbout(one).findings) },
    { kind: "flaky", title: "Flaky tests", concerns: flaky.map((text) => ({ text })) },
  ];
  return groups.filter(({ concerns }) => concerns.length > 0);
}
