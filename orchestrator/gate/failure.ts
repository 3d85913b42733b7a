import { looksMissing } from "../../project/test-results/causes.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import type { TestResult } from "../../protocols/test-results.ts";
import { bothEnds, oneLine } from "../../protocols/text.ts";
import type { StepRun } from "./workspace.ts";

const MAX_FAILURE_OUTPUT = 6000;

/** Passing tests are noise to whoever must mend the failure. The log keeps them. */
const withoutPasses = (output: string): string =>
  output.replace(
    /^( *)(?:# Subtest: .*\n *)?ok \d+ .*\n(?:\1 {2}.*\n)*|^ *(?:[✔✓] |PASS(?:ED)? |--- PASS: |=== RUN |test .* \.\.\. ok$).*\n/gm,
    "",
  );

function endingOf({ record, timedOut, hung }: StepRun): string {
  const seconds = Math.round(record.ms / 1000);
  if (hung)
    return `hung: it was stopped after ${seconds} s, having long printed nothing and used no processor time. A test may have left a server or a timer open. If it waits on purpose, set gateSeconds`;
  return timedOut ? `was stopped after ${seconds} s (the setting gateSeconds)` : `exited with ${record.exitCode}`;
}

export function failureOf(kind: Failure["kind"], summary: string, run: StepRun): Failure {
  const { command, log } = run.record;
  const output = bothEnds(withoutPasses(run.output).trim(), MAX_FAILURE_OUTPUT);
  // A status of 0 beside failed tests says nothing.
  const ending = run.exitCode === 0 && run.keptGoing ? "" : ` \`${oneLine(command, 120)}\` ${endingOf(run)}.`;
  return { kind, summary: summary + ending, output, log };
}

/** A failure that a person can overrule, by approving the change to `files`. */
export const changedTests = (problem: string, files: readonly string[], cause?: Failure): Failure => ({
  ...cause,
  kind: "changed_tests",
  summary: problem,
  files: [...new Set(files)],
});

/** Whether all that went wrong is that code was not there or did not build. The output decides where no runner says. */
export function lacksCode({ output, timedOut }: StepRun, failed: readonly TestResult[]): boolean {
  const isInOutput = (): boolean => looksMissing(withoutPasses(output).slice(-MAX_FAILURE_OUTPUT));
  if (timedOut || failed.some(({ name, cause }) => name && cause && cause !== "missing")) return false;
  return (failed.length > 0 && failed.every(({ name, cause }) => !name || cause)) || isInOutput();
}
