import type { Job } from "../../protocols/commands.ts";
import type { Finish, Perform, RunContext, Scope } from "../context.ts";
import { audit } from "./audit.ts";
import { baseline, branch } from "./baseline.ts";
import { lead } from "./lead.ts";
import { plan } from "./plan.ts";
import { prove } from "./prove.ts";
import { attempt } from "./race.ts";
import { rebuild } from "./rebuild.ts";
import { review } from "./review.ts";
import { stack } from "./stack.ts";
import { land, trial } from "./trial.ts";

const JOBS: { [Kind in Job["kind"]]: Perform<Kind> } = {
  plan,
  baseline,
  branch,
  attempt,
  prove,
  review,
  stack,
  trial,
  land,
  audit,
  rebuild,
  lead,
};

/** The one place where what `decide` ordered meets the world. */
export const perform = (context: RunContext, job: Job, scope: Scope): Promise<Finish> =>
  (JOBS[job.kind] as Perform<Job["kind"]>)(context, job, scope);
