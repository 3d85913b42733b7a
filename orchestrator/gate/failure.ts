import type { Failure } from "../../protocols/evidence.ts";
import { bothEnds, oneLine } from "../../protocols/text.ts";
import type { StepRun } from "./rig.ts";

const MAX_FAILURE_OUTPUT = 6000;

/** Passing tests are noise to whoever must mend the failure. The log keeps them. */
const withoutPasses = (output: string): string =>
  output.replace(
    /^( *)(?:# Subtest: .*\n *)?ok \d+ .*\n(?:\1 {2}.*\n)*|^ *(?:[✔✓] |PASS(?:ED)? |--- PASS: |=== RUN |test .* \.\.\. ok$).*\n/gm,
    "",
  );

export function failureOf(kind: Failure["kind"], summary: string, { output, record, timedOut }: StepRun): Failure {
  const ending = timedOut
    ? `was stopped after ${Math.round(record.ms / 1000)} s (the setting gateSeconds)`
    : `exited with ${record.exitCode}`;
  const shown = bothEnds(withoutPasses(output).trim(), MAX_FAILURE_OUTPUT);
  return { kind, summary: `${summary} \`${oneLine(record.command, 120)}\` ${ending}.`, output: shown, log: record.log };
}
