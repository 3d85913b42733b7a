import { messageOf } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import { oneLine } from "../../protocols/text.ts";
import { Memory } from "../../state/memory.ts";
import { findFeature, type RunState } from "../../state/run-state.ts";
import { asData, bullets } from "../../workers/roles/prompt.ts";
import { remember, retire } from "../../workers/tools/memory.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import type { LiveRun, RunStore } from "../engine/context.ts";

const MAX_FINDINGS = 20;

/** What the lead may draw lessons from: the gate's words, never a worker's. */
export function describeFindings({ features }: RunState): string | undefined {
  const found = features.flatMap(({ spec, finding }) =>
    finding ? [`${spec.id}: ${oneLine(`${finding.summary} ${finding.output ?? ""}`, 600)}`] : [],
  );
  if (found.length === 0) return undefined;
  return `What the gate sent back in this run. If one holds a lesson for later runs, remember it:\n${asData("output", bullets(found.slice(-MAX_FINDINGS)))}`;
}

export function lessonTools(run: LiveRun & RunStore): Tool[] {
  const { repository, secrets, folder } = run;
  const memory = new Memory(repository.commonDir);
  async function change(what: Parameters<Memory["change"]>[0], text: string): Promise<string> {
    const problem = await memory.change(what).catch(messageOf);
    if (problem) throw new ToolError("not_changed", problem, "Try another way, or leave the memory as it is.");
    run.record(notice(text));
    return "Done.";
  }
  return [
    remember(async ({ feature, lesson: words, replaces }) => {
      const finding = findFeature(run.state, feature)?.finding;
      if (!finding)
        throw new ToolError(
          "no_source",
          `The gate found nothing wrong with "${feature}".`,
          "Name a feature that was sent back.",
        );
      const lesson = secrets.redact(words);
      return change(
        { lesson, retire: replaces, source: `${folder.id}, ${feature}, ${finding.kind}` },
        `A lesson for later runs: ${oneLine(lesson, 300)}`,
      );
    }),
    retire(({ piece }) => change({ retire: [piece], source: folder.id }, `A lesson is retired: ${oneLine(piece)}`)),
  ];
}
