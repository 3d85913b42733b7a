import type { Job } from "../../protocols/journal/decisions.ts";
import { type FeatureState, hasWork, type Work } from "../../state/feature-state.ts";
import { featureOf } from "../../state/run-state.ts";
import type { Finish, Perform, RunContext, Scope } from "../engine/context.ts";
import { attempt } from "./attempt/index.ts";
import { audit } from "./audit.ts";
import { baseline, branch } from "./baseline.ts";
import { lead } from "./lead.ts";
import { plan } from "./plan.ts";
import { prove } from "./prove.ts";
import { rebuild } from "./rebuild.ts";
import { review } from "./review.ts";
import { stack } from "./stack.ts";
import { land, testBatch } from "./test-batch.ts";

/** For a job that reads a submission, which `decide` orders only for a feature that has one. */
const onSubmission =
  (job: (context: RunContext, feature: FeatureState & Work, scope: Scope) => Promise<Finish>) =>
  async (context: RunContext, { feature: id }: { feature: string }, scope: Scope): Promise<Finish> => {
    const feature = featureOf(context.state, id);
    return hasWork(feature) ? job(context, feature, scope) : { type: "interrupted" };
  };

const JOBS: { [Kind in Job["kind"]]: Perform<Kind> } = {
  plan,
  baseline,
  branch,
  attempt,
  prove: onSubmission(prove),
  review: onSubmission(review),
  stack,
  trial: testBatch,
  land,
  audit,
  rebuild,
  lead,
};

/** The one place where what `decide` ordered meets the world. */
export const perform = (context: RunContext, job: Job, scope: Scope): Promise<Finish> =>
  (JOBS[job.kind] as Perform<Job["kind"]>)(context, job, scope);
