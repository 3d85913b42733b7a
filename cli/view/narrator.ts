import type { Job } from "../../protocols/journal/decisions.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import { count, list, oneLine, short } from "../../protocols/text.ts";
import { createProgressNarrator } from "./progress.ts";

const SENT_TO = { pending: "goes back to its worker", failed: "has failed", held: "is held for you" };

export const stamped = ({ at }: { at: number }, line: string): string =>
  `${new Date(at).toTimeString().slice(0, 8)} ${line}`;

/** Turns a run's events into the lines that a person wants in a log. Most events give none. */
export function createNarrator(): (event: RunEvent) => string | undefined {
  const jobs = new Map<number, Job>();
  const narrateProgress = createProgressNarrator();

  function started(job: Job): string | undefined {
    if (job.kind === "plan") return "The initializer is planning.";
    if (job.kind === "baseline") return "Running set-up and the suite before any work.";
    if (job.kind === "rebuild") return `Rebuilding the result without ${list(job.without)}, and testing that.`;
    if (job.kind === "attempt") return `${job.feature}: a worker is on it.`;
    if (job.kind === "trial") return `Testing ${list(job.features)} on ${short(job.commit)}.`;
    return job.kind === "lead" && job.reasons.length > 0 ? `The lead is woken: ${list(job.reasons)}.` : undefined;
  }

  return (event) => {
    const id = "job" in event && typeof event.job === "number" ? event.job : -1;
    const job = jobs.get(id);
    if (!["recall", "claimed", "checkpoint"].includes(event.type)) jobs.delete(id);
    switch (event.type) {
      case "start":
        jobs.set(event.seq, event.job);
        return started(event.job);
      case "running":
        return narrateProgress(event);
      case "notice":
        return event.text;
      case "planned":
        return `Planned ${count(event.plan.features.length, "feature")}; set-up and the suite work.`;
      case "submitted":
        return job?.kind === "attempt"
          ? `${job.feature}: ${event.submission.summary ? "the worker says that it is done" : "may be there already"}.`
          : undefined;
      case "landed":
        return job?.kind === "land" ? `✔ ${list(job.features, 40)} landed at ${short(job.to)}.` : undefined;
      case "send_back":
        return `✖ ${event.feature} ${SENT_TO[event.to]}. ${oneLine(`${event.failure.summary} ${event.failure.kind === "review" ? (event.failure.output ?? "") : ""}`, 300)}`;
      case "retried":
        return `The ${event.by} retries ${event.feature}. ${oneLine(event.advice)}`;
      case "added":
        return `The ${event.by} added ${list(event.features.map(({ id }) => id))}.`;
      case "abandoned":
        return `The ${event.by} gave up ${event.feature}: ${oneLine(event.reason)}`;
      case "rebuilt":
        return job?.kind === "rebuild" ? `✔ The result passes without ${list(job.without)}.` : undefined;
      case "reopened":
        return `${event.feature} is reopened: ${oneLine(event.comment)}`;
      case "accepted":
        return `The result was merged into ${event.into}.`;
      case "updated":
        return `The run has moved onto ${event.baseBranch}, at ${short(event.base)}.`;
      case "approved":
        return `${event.feature}: its change to the tests is approved.`;
      case "asked":
        return `${event.from} to the ${event.to}: ${oneLine(event.question, 300)}`;
      default:
        return undefined;
    }
  };
}
