import type { Failure } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import type { RunContext, Scope } from "../context.ts";
import { runStaticSteps } from "./baseline.ts";
import { runChecks } from "./check.ts";
import { judgeSuite, ONCE } from "./flakes.ts";
import { loadResults } from "./results.ts";
import { Rig } from "./rig.ts";

/** Runs some features' checks and the project's own commands on a commit that is not a candidate. */
export function testCommit(
  context: RunContext,
  scope: Scope,
  commit: string,
  features: readonly Feature[],
): Promise<Failure | undefined> {
  const reference = loadResults(context.folder, context.state.reference?.results);
  return Rig.use(
    context,
    scope,
    async (rig) =>
      (await rig.moveTo(commit)) ??
      (await runChecks(rig, features)).find(({ failure }) => failure)?.failure ??
      (await rig.renewSandbox()) ??
      (await runStaticSteps(rig)).failure ??
      (await judgeSuite(rig, commit, reference, ONCE)).failure,
  );
}
