import { count, dollars, oneLine } from "../../protocols/text.ts";
import type { Comparison } from "../results/comparison.ts";
import type { Agreement, GradedTrial, Metrics } from "../results/metrics.ts";
import type { EvalResult } from "../results/read.ts";
import type { Tally } from "../stats/exact-test.ts";
import type { Estimate } from "../stats/intervals.ts";

/** A part of a report, for the terminal and the page alike. The first row is the table's head. */
export interface Section {
  title: string;
  lines?: string[];
  rows?: string[][];
}

type Show = (value: number) => string;

export const percent: Show = (share) => `${Math.round(100 * share)}%`;
export const fraction = ({ successes, trials }: Tally): string => `${successes}/${trials}`;
const signed =
  (digits: number, unit = ""): Show =>
  (value) =>
    `${value < 0 ? "-" : "+"}${unit}${Math.abs(value).toFixed(digits)}`;
export const points: Show = (share) => signed(0)(100 * share);
const orNone = (value: number | null, show: Show): string => (value === null ? "-" : show(value));
export const interval = (estimate: Estimate | null, show: Show): string =>
  estimate ? `${show(estimate.value)} (${show(estimate.low)} to ${show(estimate.high)})` : "too few tasks, or unknown";
const counts = (all: Record<string, number>): string =>
  Object.entries(all)
    .map(([name, amount]) => `${amount} ${name}`)
    .join(", ") || "none";

const MEASURES: Record<string, (metrics: Metrics) => string> = {
  "Verified success": ({ verifiedSuccess }) => interval(verifiedSuccess, percent),
  "Successes / trials": fraction,
  "pass@k, pass^k": ({ byK }) =>
    byK
      .slice(-1)
      .map(({ k, passAtK, passAllK }) => `${percent(passAtK)}, ${percent(passAllK)} (k=${k})`)
      .join(""),
  Endings: ({ endings }) => counts(endings),
  "Broke a rule": ({ violations }) => String(violations),
  "Unsupported claims": ({ unsupportedClaims, passedGateOnly }) =>
    `${unsupportedClaims} (${passedGateOnly} past the gate)`,
  "Evidence coverage": ({ evidenceCoverage }) => orNone(evidenceCoverage, percent),
  "Tool errors": ({ toolErrors, toolCalls }) => `${counts(toolErrors)} in ${count(toolCalls, "call")}`,
  "Needed a person": ({ interventions }) => String(interventions),
  "Seconds p50/p95/p99": ({ seconds }) =>
    Object.values(seconds)
      .map((value) => orNone(value, (each) => each.toFixed(1)))
      .join(" / "),
  Cost: ({ knownUsd, unknownCosts }) =>
    unknownCosts > 0 ? `unknown for ${count(unknownCosts, "trial")}; at least ${dollars(knownUsd)}` : dollars(knownUsd),
  "Cost per success": ({ usdPerSuccess, unknownCosts }) =>
    unknownCosts > 0 ? "unknown" : orNone(usdPerSuccess, (usd) => `$${usd.toFixed(3)}`),
};

function metricSections(results: readonly EvalResult[]): Section[] {
  const table = (title: string, of: (result: EvalResult) => Metrics | undefined): Section => ({
    title,
    rows: [
      ["", ...results.map(({ name }) => name)],
      ...Object.entries(MEASURES).map(([name, show]) => [
        name,
        ...results.map(of).map((metrics) => (metrics ? show(metrics) : "-")),
      ]),
    ],
  });
  const groups = [...new Set(results.flatMap((result) => Object.keys(result.groups)))];
  return [
    table("All tasks, with 95% intervals", ({ overall }) => overall),
    ...(groups.length > 1 ? groups.map((group) => table(`Group: ${group}`, (result) => result.groups[group])) : []),
  ];
}

function whyFailed({ ending, outcome, violations, rubric, label }: GradedTrial): string {
  if (ending !== "finished") return ending;
  if (violations.length > 0) return `Broke: ${violations.join(", ")}`;
  if (!outcome.pass) return outcome.detail;
  return label ? `Labelled a failure by ${label.by}` : `Grader: ${rubric?.reason}`;
}

const describeAgreement = ({ by, trials, agreed, kappa, tooLenient, tooStrict }: Agreement): string =>
  `The model grader agrees with ${agreed} of ${count(trials, "label")} by ${by} (kappa ${orNone(kappa, (value) => value.toFixed(2))}): ${tooLenient} too lenient, ${tooStrict} too strict.`;

const spendLines = ({ id, folder, spend, agreement }: EvalResult): string[] => [
  `${id} has spent ${spend.estimated ? "an estimated " : ""}${dollars(spend.usd)}, grading included. Results: ${folder}`,
  ...agreement.map(describeAgreement),
];

function evalSections(result: EvalResult): Section[] {
  const { overall, paused, trials } = result;
  const failed = trials
    .filter(({ success }) => !success)
    .map((trial) => [trial.task, String(trial.trial), oneLine(whyFailed(trial))]);
  const title = `${paused ? "Paused: so far " : ""}${overall.successes} of ${count(overall.trials, "trial")} succeeded`;
  return [
    { title, lines: [...(paused ? [paused] : []), ...spendLines(result)] },
    ...metricSections([result]),
    ...(failed.length > 0 ? [{ title: "Failed trials", rows: [["Task", "Trial", "Why"], ...failed] }] : []),
  ];
}

function comparisonSections(comparison: Comparison): Section[] {
  const { a, b, paused, verdict, p, differences, worse, changes, warnings } = comparison;
  const title = `${b.name} against ${a.name}: ${paused ? "paused, so no verdict" : `${verdict} on these tasks (p = ${p.toPrecision(2)})`}`;
  const worseRows = worse.map((pair) => [pair.task, fraction(pair.a), fraction(pair.b)]);
  const changeRows = changes.map((change) => [change.what, change.a, change.b]);
  const table = (name: string, head: string, rows: string[][]): Section =>
    rows.length > 0 ? { title: name, rows: [[head, a.name, b.name], ...rows] } : { title: name, lines: ["None."] };
  const notes = [...(paused ? [paused] : []), ...warnings.map((warning) => `Warning: ${warning}`)];
  return [
    { title, lines: [...notes, ...spendLines(a), ...spendLines(b)] },
    {
      title: "Paired differences, to be expected on tasks like these",
      rows: [
        ["For one trial", `${b.name} less ${a.name} (95% interval)`],
        ["Verified success, points", interval(differences.success, points)],
        ["Broke a rule, points", interval(differences.violations, points)],
        ["Unsupported claims, points", interval(differences.unsupportedClaims, points)],
        ["Cost", interval(differences.usd, signed(3, "$"))],
        ["Seconds", interval(differences.seconds, signed(1))],
      ],
    },
    table("Tasks that got worse", "Task", worseRows),
    table("Versions that differ", "What", changeRows),
    ...metricSections([a, b]),
  ];
}

export const sectionsOf = (result: EvalResult | Comparison): Section[] =>
  "verdict" in result ? comparisonSections(result) : evalSections(result);
