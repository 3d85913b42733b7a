import type { CommandRecord, Proof } from "../journal/evidence.ts";
import { count, short } from "../text.ts";
import type { Evidence } from "./status.ts";

const BEFORE: Record<Proof["before"], string> = {
  failed_assertion: "failed an assertion without the change",
  failed: "failed without the change",
  failed_to_load: "could not load without the change, so no assertion was seen to fail",
  ran_no_test: "ran no test without the change",
  exempt: "was not required to fail without the change",
  already_satisfied: "passed with no change",
};

const outcomeOf = (record?: CommandRecord): string =>
  record?.tests ? `passed ${count(record.tests.passed, "test")}` : "passed by exit status alone";

/** A feature's evidence in one sentence. */
export function describeEvidence({ commit, inBatch, before, check, steps, oldFailures }: Evidence): string {
  const old = oldFailures > 0 ? `, beside ${count(oldFailures, "old failure")}` : "";
  const suite = steps.find(({ step }) => step === "suite");
  return `On ${short(commit)}${inBatch ? ", the last commit of its batch," : ""} the suite ${outcomeOf(suite)}${suite?.machine ? ` on the machine ${suite.machine}` : ""}${old}. The check ${outcomeOf(check)}, and ${BEFORE[before]}.`;
}
