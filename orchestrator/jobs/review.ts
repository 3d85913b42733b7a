import { digestOf } from "../../host/digest.ts";
import type { FeatureState, Work } from "../../state/feature-state.ts";
import { turnCap } from "../../workers/agent/hooks.ts";
import { REVIEWER_ROLE, reviewTask, submitReview } from "../../workers/roles/reviewer.ts";
import { commitSource } from "../../workers/tools/files/commit-source.ts";
import { readingTools } from "../../workers/tools/files/read-search.ts";
import { diffFor } from "../agents/diff.ts";
import { runToFinish } from "../agents/open.ts";
import type { Finish, LiveRun, RunContext, Scope } from "../engine/context.ts";

const MAX_TURNS = 30;
const MAX_DIFF_CHARACTERS = 120_000;

/** What the worker was told beyond the plan. Without it, a reviewer would reject what was asked for. */
function instructionsTo({ inboxes }: LiveRun, { spec, revision, advice }: FeatureState): string[] {
  const mail = inboxes
    .read(spec.id, 0)
    .messages.filter(({ from_agent }) => from_agent === "lead" || from_agent === "human");
  return [
    ...mail.map(({ content }) => content),
    revision && `The feature has landed. This change is to meet a person's request: ${revision.comment}`,
    !revision && advice,
  ].flatMap((text) => text || []);
}

/** A fresh reader, who sees the feature and the diff but never the worker's words. */
export async function review(context: RunContext, feature: FeatureState & Work, scope: Scope): Promise<Finish> {
  const { spec, saved, submission, proof } = feature;
  const { id } = spec;
  const { digest, files, flags } = submission;
  const agent = context.agents.open(scope, {
    role: "reviewer",
    feature: id,
    // Named after what is judged, so that a verdict on the same diff is found again rather than paid for.
    path: context.folder.file("reviews", `${id}-${digestOf(JSON.stringify([spec, digest])).slice(0, 12)}.jsonl`),
    prompt: REVIEWER_ROLE,
    tools: [
      ...readingTools(commitSource(context.repository, saved.commit), context.secrets),
      submitReview(async (finish) => ({ finish })),
    ],
  });
  const { transcript } = agent;
  if (transcript.turns.length === 0)
    transcript.assign(
      reviewTask(
        spec,
        proof,
        flags,
        instructionsTo(context, feature),
        await diffFor(context, saved, files, MAX_DIFF_CHARACTERS),
      ),
    );
  const cap = turnCap(transcript, () => MAX_TURNS - transcript.replies, "It ran out of turns.");
  const ending = await runToFinish(agent, [cap], "Give your verdict with submit_review.");
  if (ending.kind === "finished") return { type: "reviewed", review: { digest, ...ending.result } };
  const cause = ending.kind === "stopped" ? ` ${ending.reason}` : "";
  return {
    type: "failed",
    failure: {
      kind: "review",
      summary: `The reviewer gave no verdict, so the change cannot land.${cause} Make it smaller or clearer.`,
    },
  };
}
