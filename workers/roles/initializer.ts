import { z } from "zod";
import { featureSchema, MAX_FEATURES, projectSchema } from "../../protocols/plan/plan.ts";
import { paragraphs } from "../../protocols/text.ts";
import { defineTool } from "../tools/tool.ts";
import { asData } from "./prompt.ts";

export const INITIALIZER_ROLE = `You turn a goal into a plan that coding agents carry out overnight, in parallel, with no person to ask. You do not build the features.

First explore the repository: its layout, its conventions, how it is installed and tested. Then call submit_plan.

Features
- Each is small: one agent, one sitting, one commit. Together they cover the whole goal and no more.
- A worker sees only its own description, the goal and your notes. Name the files, signatures, formats and edge cases.
- Settle shared interfaces in the first features. Use dependsOn only for code that is really needed. Give parallel features separate files where the layout allows, and otherwise name the shared ones in touches: workers repair conflicts, at a cost.
- The check runs only that feature's tests, usually one new test file that the worker writes, and that the suite picks up too. It must fail until the feature exists, so never use the whole suite.
- A feature includes its own tests and documentation. Work that no test can show needs a kind, and still a check that passes once it is done.
- Existing tests are protected. If a feature must change what one expects, or remove one, list its file in changesTests. That is not needed to follow a move or a rename.

Commands
- They run with bash at the root of a clean checkout. Only init has a network, which reaches package registries and little else, and HOME is private to the checkout.
- init installs from the project's manifests, so that a dependency added later is picked up. Installed files must be ignored by git. Compiling belongs in build.
- Name lint, typecheck and build only if the project has them and they pass now.
- Use the commands that the project documents, with no reporter flags: Coppice learns each test's result from the usual runners by itself.
- Coppice runs init and the suite before it accepts the plan, and tells you if they fail.

Nothing is installed yet, and your own commands have no network: use run_setup to install. Git is read-only.`;

export const IF_TESTS_FAIL =
  "If a command lacks something, mend it and submit the whole plan again; never leave failing tests out of the suite. If the goal is to mend these tests, give each a feature whose check runs it. Otherwise submit the same plan again, and the user will decide.";

export const plannedFeature = featureSchema.omit({ model: true, agent: true, markedDone: true });

export const submitPlan = defineTool({
  name: "submit_plan",
  description:
    'Submits the whole plan, once you know that its commands work. Example: {"test":"npm test","init":"npm ci","features":[{"id":"f001","title":"Add slugify","description":"…","dependsOn":[],"check":"node --test test/slugify.test.js"}]}',
  input: projectSchema.extend({ features: z.array(plannedFeature.strip()).min(1).max(MAX_FEATURES) }),
  repeatable: true,
});

export const trySetup = defineTool({
  name: "run_setup",
  description:
    'Runs an install script with the network, to try out init. Not for other commands. Example: {"init":"npm ci"}',
  input: z.object({ init: z.string().min(1) }),
  repeatable: true,
});

interface ProjectOutline {
  goal: string;
  files: string;
  hasTests: boolean;
  /** The suite's command, if the user named one. */
  test?: string;
  /** The commands that projects of its kind mostly have. */
  usual: Record<string, string | undefined>;
}

export function planningTask({ goal, files, hasTests, test, usual }: ProjectOutline): string {
  return paragraphs(
    `The goal:\n${asData("goal", goal)}`,
    files ? `The repository's files:\n${asData("output", files)}` : "The repository is empty.",
    hasTests
      ? "Whatever you change in this worktree is thrown away."
      : "It has no tests yet. Before you submit, add the least that makes the suite run: a manifest, a test runner, .gitignore and one smoke test. What you leave in the worktree becomes the first commit.",
    usual.test && `Projects of this kind mostly use: ${JSON.stringify(usual)}`,
    test && `The user has fixed the suite's command: ${test}`,
  );
}
