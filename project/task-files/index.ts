import { existsSync } from "node:fs";
import { parse as parseYaml } from "yaml";
import { MAX_PLAN_BYTES, readUserJson, readUserText } from "../../host/files/user-text.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import { isPlan } from "../../protocols/plan/plan.ts";
import type { TaskFile } from "../../protocols/plan/tasks.ts";
import { oneLine } from "../../protocols/text.ts";
import { fromJsonOrYaml } from "./json-yaml.ts";
import { fromMarkdown } from "./markdown.ts";
import { normalize } from "./normalize.ts";

function readYaml(path: string, maxBytes: number): unknown {
  const text = readUserText(path, maxBytes);
  try {
    return parseYaml(text, { merge: true, logLevel: "error" });
  } catch (error) {
    const cause = oneLine(messageOf(error).replace(/:\n.*/s, ""));
    throw new Refusal(`${path} is not valid YAML: ${cause}. Correct it and try again.`);
  }
}

/** The tasks in another tool's file, or the parsed data if it is meant as a Coppice plan. */
export function readPlanFile(path: string): { tasks: TaskFile } | { plan: unknown } {
  const [, file = path, tag] = (!existsSync(path) && path.match(/^(.+)#([^#/\\]+)$/s)) || [];
  const isMarkdown = /\.(md|markdown)$/i.test(file);
  const read = isMarkdown ? readUserText : /\.ya?ml$/i.test(file) ? readYaml : readUserJson;
  const data = read(file, MAX_PLAN_BYTES);
  if (tag && (isMarkdown || isPlan(data)))
    throw new Refusal(`${file} has no Task Master tags. Name it without "#${tag}".`);
  if (isPlan(data)) return { plan: data };
  return { tasks: normalize(isMarkdown ? fromMarkdown(String(data), file) : fromJsonOrYaml(data, file, tag), file) };
}
