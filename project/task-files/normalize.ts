import { Refusal } from "../../protocols/errors.ts";
import { refuseProblems } from "../../protocols/parse.ts";
import { featureId, graphProblems } from "../../protocols/plan/plan.ts";
import { MAX_TASKS, type Task, type TaskFile } from "../../protocols/plan/tasks.ts";
import { clip, oneLine, paragraphs } from "../../protocols/text.ts";

const MAX_TITLE = 100;
// The limits of featureSchema.
const [MAX_DESCRIPTION, MAX_STEPS, MAX_STEP] = [50_000, 200, 5000];

export const SHAPES =
  'Coppice reads its own plans ("features"), an array of tasks (feature_list.json), Ralph\'s "userStories", ' +
  'Ralphy\'s or Task Master\'s "tasks", and Markdown checkboxes such as "- [ ] Add a login" (Ralphy, Spec Kit). ' +
  "Name such a file, or give a description of the work with --spec.";

const withoutNul = (text: string): string => text.replaceAll("\0", "\ufffd").trim();

/** What does not fit a title or a step moves into the description. */
function fitText(task: Task, notices: string[]): Task {
  const title = oneLine(task.title.trim().replace(/\n.*/s, ""), MAX_TITLE);
  const steps = task.steps.map(withoutNul).filter(Boolean);
  const overflow = steps.filter((step, index) => index >= MAX_STEPS || step.length > MAX_STEP);
  const description = withoutNul(paragraphs(title !== task.title.trim() && task.title, task.description, ...overflow));
  if (description.length > MAX_DESCRIPTION)
    notices.push(`The text of task ${task.id} is cut to ${MAX_DESCRIPTION} characters.`);
  return {
    ...task,
    title,
    description: clip(description, MAX_DESCRIPTION),
    steps: steps.slice(0, MAX_STEPS).map((step) => clip(step, MAX_STEP)),
  };
}

/** Makes ids f001, f002 and so on that differ from the `taken` ones. */
export function idMaker(taken: readonly string[]): () => string {
  const used = new Set(taken.map((id) => id.toLowerCase()));
  let number = 0;
  return function next(): string {
    const id = `f${String(++number).padStart(3, "0")}`;
    return used.has(id) ? next() : id;
  };
}

/** Holds tasks as the file has them to the rules for features. */
export function normalize({ context, tasks, notices: earlier }: TaskFile, path: string): TaskFile {
  if (tasks.length === 0) throw new Refusal(`${path} has no tasks to build. ${[...earlier, SHAPES].join(" ")}`);
  if (tasks.length > MAX_TASKS)
    throw new Refusal(`${path} has ${tasks.length} tasks, and the limit is ${MAX_TASKS}. Split it into several runs.`);
  const problems = graphProblems(tasks.map((task) => ({ ...task, check: "" })));
  if (problems.length > 0) refuseProblems(path, problems);

  const ids = tasks.map(({ id }) => id);
  const nextId = idMaker(ids);
  const renamed = new Map(ids.filter((id) => !featureId.safeParse(id).success).map((id) => [id, nextId()]));
  const fitId = (id: string): string => renamed.get(id) ?? id;
  const notices = [...earlier];
  const changes = [...renamed].map(([id, to]) => `"${oneLine(id, 80)}" is now ${to}`);
  if (changes.length > 0) notices.push(`Some ids cannot name a feature: ${changes.join(", ")}.`);
  const fitted = tasks.map((task) =>
    fitText({ ...task, id: fitId(task.id), dependsOn: [...new Set(task.dependsOn)].map(fitId) }, notices),
  );
  return { context: context.trim(), tasks: fitted, notices };
}
