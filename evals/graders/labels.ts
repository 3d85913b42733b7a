import { z } from "zod";
import { parse, refuseProblems } from "../../protocols/parse.ts";
import type { PlannedTask } from "../results/records.ts";
import { readUserYaml } from "../tasks/user-yaml.ts";

const name = z.string().trim().min(1);
const labelsSchema = z.strictObject({
  /** Trial 1 of one eval is other work than trial 1 of the next. */
  eval: name,
  by: name,
  labels: z.array(
    z.strictObject({
      task: name,
      version: name.optional(),
      trial: z.number().int().min(1),
      pass: z.boolean(),
      note: z.string().optional(),
    }),
  ),
});
export type Labels = z.output<typeof labelsSchema>;

/** Reads files of labels. `evals` has the tasks of each eval that they may be about. */
export function readLabels(paths: readonly string[], evals: ReadonlyMap<string, readonly PlannedTask[]>): Labels[] {
  const seen = new Set<string>();
  return paths.map((path) => {
    const file = parse(labelsSchema, readUserYaml(path), path);
    const tasks =
      evals.get(file.eval) ??
      refuseProblems(path, [`eval: must be ${[...evals.keys()].join(" or ")} (got ${file.eval})`]);
    const problems = file.labels.flatMap(({ task, version, trial }, i) => {
      const key = JSON.stringify([file.eval, task, version, trial]);
      if (seen.has(key)) return [`labels[${i}]: trial ${trial} of ${task} has a label already`];
      seen.add(key);
      const forms = tasks.filter((each) => each.id === task && (version ?? each.version) === each.version);
      const versions = [...new Set(forms.map((each) => each.version))];
      if (versions.length > 1)
        return [`labels[${i}]: ${task} has been edited, so give the version that you read: ${versions.join(" or ")}`];
      const isKnown = forms.some(({ trials }) => trial <= trials);
      return isKnown ? [] : [`labels[${i}]: this eval has no trial ${trial} of a task "${task}"`];
    });
    return problems.length > 0 ? refuseProblems(path, problems) : file;
  });
}
