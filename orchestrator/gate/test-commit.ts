import type { Failure } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { RunContext, Scope } from "../engine/context.ts";
import { runStaticSteps } from "./baseline.ts";
import { runChecks } from "./check.ts";
import { loadResults } from "./results.ts";
import { judgeSuite, ONCE } from "./suite.ts";
import { GateWorkspace } from "./workspace.ts";

/** Runs some features' checks and the project's own commands on a commit that is not a candidate. */
export function testCommit(
  context: RunContext,
  scope: Scope,
  commit: string,
  features: readonly Feature[],
): Promise<Failure | undefined> {
  const reference = loadResults(context.folder, context.state.reference?.results);
  return GateWorkspace.use(
    context,
    scope,
    async (workspace) =>
      (await workspace.moveTo(commit)) ??
      (await runChecks(workspace, features)).find(({ failure }) => failure)?.failure ??
      (await workspace.renewSandbox()) ??
      (await runStaticSteps(workspace)).failure ??
      (await judgeSuite(workspace, commit, reference, ONCE)).failure,
  );
}
