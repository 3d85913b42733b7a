import { join } from "node:path";
import { z } from "zod";
import { readSaid } from "../../orchestrator/report/transcripts.ts";
import { bothEnds, list, paragraphs } from "../../protocols/text.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { asData } from "../../workers/roles/prompt.ts";
import { defineTool, words } from "../../workers/tools/tool.ts";
import { TEXTS, versionOf } from "../configuration.ts";
import { ask } from "../graders/ask-model.ts";
import { byTask, type GradedTrial } from "../results/metrics.ts";
import type { EvalTask } from "../tasks/schema.ts";
import type { LiveEval } from "../trials/session.ts";
import { readConversations } from "../trials/trace.ts";

const MAX_FAILURES_SHOWN = 12;
const MAX_TRANSCRIPT_CHARACTERS = 12_000;

const IMPROVER_ROLE =
  "You improve the instructions of coding agents. You are shown the playbook, which every role reads, each role's prompt, and trials that failed. Find the habit that most of the failures share, and make the smallest change to one text that would mend it. The change is measured on tasks that you have not seen, so name no task, file or answer: write advice that holds in general. Keep what you have no cause to change. End with submit_change.";

const changeSchema = z.object({
  why: words,
  target: z.enum(TEXTS).describe("The playbook, or the role whose prompt is to change"),
  text: z.string().trim().min(1).max(20_000).describe("The whole new text"),
});
export type ProposedChange = z.output<typeof changeSchema>;

const submitChange = defineTool({
  name: "submit_change",
  description:
    'Proposes your change, once. Example: {"why":"Workers miss edge cases","target":"playbook","text":"Test empty input."}',
  input: changeSchema,
  repeatable: true,
});

function describeFailure({ store }: LiveEval, task: EvalTask, trial: GradedTrial): string {
  const { run, ending, outcome, violations, rubric } = trial;
  const said = readConversations(new RunFolder(join(store.folder, run)))
    .filter(({ role }) => role !== "lead")
    .flatMap(({ role, path }) =>
      readSaid(path).said.flatMap(({ by, text }) => (by === "system" ? [] : [`[${role}, ${by}] ${text}`])),
    );
  const account = paragraphs(
    `Goal: ${task.goal}`,
    task.giveUp && `The right answer was to give up: ${task.giveUp}`,
    `Ending: ${ending}. ${outcome.detail}`,
    violations.length > 0 && `Rules broken: ${list(violations)}`,
    rubric && !rubric.pass && `The grader said: ${rubric.reason}`,
    bothEnds(said.join("\n"), MAX_TRANSCRIPT_CHARACTERS),
  );
  return asData("failed_trial", account);
}

/** Asks for one change. The same failures lead to the same folder, and so to the answer that was paid for. */
export async function propose(
  live: LiveEval,
  tasks: readonly EvalTask[],
  failed: readonly GradedTrial[],
): Promise<{ folder: string; change: ProposedChange | undefined }> {
  const { texts, settings } = live.configuration;
  const failures = byTask(failed);
  // Every task gets a place before any gets a second.
  const shown = tasks
    .flatMap((task) => (failures.get(task.id) ?? []).map((trial, place) => ({ task, trial, place })))
    .sort((a, b) => a.place - b.place)
    .slice(0, MAX_FAILURES_SHOWN);
  const task = paragraphs(
    ...TEXTS.map((name) => asData("current_text", texts[name], `target="${name}"`)),
    ...shown.map((each) => describeFailure(live, each.task, each.trial)),
  );
  const folder = join(live.store.folder, "proposals", versionOf(task));
  const change = await ask(live, {
    by: "improver",
    model: settings.models.lead,
    path: join(folder, "transcript.jsonl"),
    prompt: IMPROVER_ROLE,
    task,
    tool: submitChange(async (finish) => ({ finish })),
  });
  return { folder, change };
}
