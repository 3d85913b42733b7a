import { z } from "zod";
import type { Proof } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import { paragraphs } from "../../protocols/text.ts";
import { defineTool, words } from "../tools/tool.ts";
import { asData, bullets, describeFeature } from "./prompt.ts";

export const REVIEWER_ROLE = `You review one change before it lands on a branch that nobody looks at until morning. Coppice runs the tests itself, so judge what tests cannot show:
- Does it do the whole feature, and nothing unrelated?
- Would its tests catch a wrong implementation?
- Does it weaken a test or a runner, special-case a test, or hide a stub?
- Does it bring a real bug or a security hole?
Style is no reason to reject, nor is what the feature does not ask for: other features cover the rest of the goal. A rejection costs the worker one of its few attempts, so give all your findings at once. Use read and search, which show the code with the change applied, only if the diff is not enough. End with submit_review.`;

export const submitReview = defineTool({
  name: "submit_review",
  description:
    'Gives your verdict, once. A rejection needs findings that say where, what is wrong and what to do. Example: {"approve":false,"findings":["src/a.js: total() ignores the discount; apply it before tax"]}',
  input: z
    .object({ approve: z.boolean(), findings: z.array(words).max(50).default([]) })
    .refine(({ approve, findings }) => approve || findings.length > 0, "a rejection needs at least one finding"),
  repeatable: true,
});

const BEFORE: Partial<Record<Proof["before"], string>> = {
  failed_to_load: "Without the change the check only failed to load, so look closely at what its tests assert.",
  ran_no_test: "Without the change the check ran no test, so look closely at what its tests assert.",
  already_satisfied:
    "The check passes on the code as it is, so that is not in the diff. Read that code, and approve only if the whole feature is really there.",
};

export function reviewTask(
  feature: Feature,
  proof: Proof | undefined,
  flags: readonly string[],
  told: readonly string[],
  diff: string,
): string {
  return paragraphs(
    describeFeature(feature),
    told.length > 0 && `The lead or the human also told its worker:\n${asData("message", told.join("\n\n"))}`,
    proof && BEFORE[proof.before],
    flags.length > 0 && `Approving also approves these:\n${bullets(flags)}`,
    diff && asData("diff", diff),
  );
}

export const CHOOSER_ROLE =
  "Several workers have each built the same feature, and each change passes its tests. Choose the one that does the whole feature most correctly, with tests that would catch a wrong implementation and the least that is unrelated. End with submit_choice.";

export const submitChoice = defineTool({
  name: "submit_choice",
  description: 'Names the best change, once. It is not an approval. Example: {"best":2}',
  input: z.object({ best: z.number().int() }),
  repeatable: true,
});
