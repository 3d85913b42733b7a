import type { Job } from "../../protocols/journal/commands.ts";
import type { Finish, Perform, RunContext, Scope } from "../engine/context.ts";
import { attempt } from "./attempt/race.ts";
import { audit } from "./audit.ts";
import { baseline, branch } from "./baseline.ts";
import { lead } from "./lead.ts";
import { plan } from "./plan.ts";
import { prove } from "./prove.ts";
import { rebuild } from "./rebuild.ts";
import { review } from "./review.ts";
import { stack } from "./stack.ts";
import { land, testBatch } from "./test-batch.ts";

const JOBS: { [Kind in Job["kind"]]: Perform<Kind> } = {
  plan,
  baseline,
  branch,
  attempt,
  prove,
  review,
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
