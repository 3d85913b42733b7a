import { featureOf } from "../../../state/run-state.ts";
import type { Perform } from "../../engine/context.ts";
import { race } from "./race.ts";
import { attemptOnce } from "./single.ts";

export const attempt: Perform<"attempt"> = (context, job, scope) =>
  job.entrants
    ? race(context, job, scope)
    : attemptOnce(context, scope, featureOf(context.state, job.feature), job.base, job.feature);
