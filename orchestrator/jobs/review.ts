import type { Saved } from "../../protocols/evidence.ts";
import { bothEnds, list } from "../../protocols/text.ts";
import { digestOf } from "../../state/plan-files.ts";
import { featureOf } from "../../state/run-state.ts";
import { turnCap } from "../../workers/agent/hooks.ts";
import { REVIEWER_ROLE, reviewTask, submitReview } from "../../workers/roles/reviewer.ts";
import { commitSource } from "../../workers/tools/commit-source.ts";
import { readingTools } from "../../workers/tools/reading.ts";
import { openAgent, runToFinish } from "../agents.ts";
import type { Perform, RunContext } from "../context.ts";
import { isLockfile } from "../gate/conventions.ts";

const MAX_TURNS = 30;
const MAX_DIFF_CHARACTERS = 120_000;

async function diffOf(
  { repository, secrets }: RunContext,
  { base, commit }: Saved,
  files: readonly string[],
): Promise<string> {
  if (files.length === 0) return "";
  const lockfiles = files.filter(isLockfile);
  const args = [
    "diff-tree",
    "-r",
    "-p",
    "-M",
    "-U5",
    base,
    commit,
    "--",
    ...lockfiles.map((path) => `:(exclude,literal)${path}`),
  ];
  const diff = secrets.redact(await repository.git.text(args, { maxBytes: 10 * MAX_DIFF_CHARACTERS }));
  const gap = `[The diff is cut here. Read what you have not seen of: ${list(files, 200)}]`;
  return (
    bothEnds(diff.replace(/^index \w+\.\.\w+.*\n/gm, ""), MAX_DIFF_CHARACTERS, gap) +
    (lockfiles.length > 0 ? `\n[Also changed: ${list(lockfiles)}]` : "")
  );
}

/** A fresh reader, who sees the feature and the diff but never the worker's words. */
export const review: Perform<"review"> = async (context, { feature: id }, scope) => {
  const { spec, saved, submission, proof } = featureOf(context.state, id);
  if (!saved || !submission) throw new Error(`${id} has submitted nothing.`);
  const { digest, files, flags } = submission;
  const agent = openAgent(context, scope, {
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
    transcript.assign(reviewTask(spec, proof, flags, await diffOf(context, saved, files)));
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
};
