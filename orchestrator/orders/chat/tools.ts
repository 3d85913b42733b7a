import { existsSync } from "node:fs";
import { replaceFile } from "../../../host/files/fs.ts";
import type { Repository } from "../../../host/git/repository.ts";
import type { Secrets } from "../../../host/secrets.ts";
import { Refusal } from "../../../protocols/errors.ts";
import { parsePlan } from "../../../protocols/plan/plan.ts";
import { bothEnds, count, dollars, oneLine, paragraphs } from "../../../protocols/text.ts";
import { status } from "../../../state/runs/read-status.ts";
import { savePlan, showStatus, startRun } from "../../../workers/roles/chat-lead.ts";
import { asData } from "../../../workers/roles/prompt.ts";
import { commitSource } from "../../../workers/tools/files/commit-source.ts";
import { type FileSource, readingTools } from "../../../workers/tools/files/read-search.ts";
import { type Tool, ToolError } from "../../../workers/tools/tool.ts";
import { type ResumeOptions, type RunOptions, readRequest } from "../../lifecycle/request.ts";
import { run } from "../../lifecycle/run.ts";
import { featureMarkdown, runMarkdown } from "../../report/markdown.ts";
import { RunReader } from "../../report/reader.ts";
import { giveConfirmedOrder } from "../give.ts";
import { act, proposeOrder } from "./act.ts";

const MAX_SHOWN = 30_000;

export interface ChatToolOptions {
  repository: Repository;
  secrets: Secrets;
  planFile: string;
  /** What a run that started now could spend. The files may have changed since the conversation began. */
  budget(): Promise<number>;
  /** For the runs that the conversation starts or acts on. */
  options: RunOptions & ResumeOptions;
  confirm(question: string): Promise<boolean>;
  /** Resolves to a few words once the run has got going. */
  keep(running: ReturnType<typeof run>): Promise<string>;
}

/** The latest run's result, until that is part of the user's own branch. */
function latestCode({ repository, options: { cwd } }: ChatToolOptions): FileSource {
  async function source(): Promise<FileSource> {
    const latest = await status({ cwd }).catch(() => undefined);
    return commitSource(repository, latest && !latest.acceptedInto && latest.tip !== latest.base ? latest.tip : "HEAD");
  }
  return { read: async (path) => (await source()).read(path), grep: async (...args) => (await source()).grep(...args) };
}

async function describeRun(cwd: string | undefined, id: string | undefined): Promise<string> {
  const reader = await RunReader.open({ cwd });
  try {
    const current = await reader.status();
    const questions = current.questions.map((each) => `Question ${each.id}: ${each.question}`);
    if (!id) return paragraphs(current.reason, ...questions, runMarkdown(current));
    const feature = await reader.feature(id);
    const output = feature.passes ? undefined : feature.setbacks.at(-1)?.output;
    return paragraphs(
      featureMarkdown(feature),
      output && asData("output", output),
      ...feature.changes.map(({ diff }) => asData("diff", diff)),
    );
  } finally {
    await reader.close();
  }
}

/** What would refuse a command is, here, something for the lead to explain. */
const explaining = (tool: Tool): Tool => ({
  ...tool,
  run: (input) =>
    tool.run(input).catch((error) => {
      throw error instanceof Refusal
        ? new ToolError("refused", error.message, "Mend that, or tell the person.")
        : error;
    }),
});

export function chatTools(chat: ChatToolOptions): Tool[] {
  const { options, planFile, secrets } = chat;
  async function requireYes(question: string): Promise<void> {
    if (!(await chat.confirm(question)))
      throw new ToolError("declined", "The person said no.", "Ask what they want instead.");
  }
  return [
    ...readingTools(latestCode(chat), secrets),
    showStatus(async ({ feature }) => bothEnds(await describeRun(options.cwd, feature), MAX_SHOWN)),
    savePlan(async (plan) => {
      replaceFile(planFile, `${JSON.stringify(parsePlan(plan, "The plan"), null, 2)}\n`);
      return `Saved as ${planFile}`;
    }),
    startRun(async ({ goal }) => {
      if (!goal && !existsSync(planFile)) throw new Refusal("No plan has been saved.");
      const source = goal ? { goal } : { plan: planFile };
      const { plan } = await readRequest(source, ".", options.test);
      const lines =
        plan?.features.map(({ id, title, check }) => `  ${id}: ${oneLine(title)} (${oneLine(check)})`) ?? [];
      const what = plan
        ? [`${count(lines.length, "feature")} from ${planFile}`, ...lines.slice(0, 50)].join("\n")
        : `"${goal}"`;
      await requireYes(`Start a run that may spend ${dollars(await chat.budget())}, to build ${what}\n`);
      return chat.keep(run({ ...options, ...source }));
    }),
    act(async ({ action, target, text }) => {
      const { run: id, inChat = "", shown } = await proposeOrder(action, target, options.cwd);
      await requireYes(
        `On the run ${id}: coppice ${[action, target, text && JSON.stringify(text)].filter(Boolean).join(" ")}\n${inChat}`,
      );
      // The run keeps the settings that it was started with.
      const { cwd, connection, queue, signal, onEvent, ignoreUntrusted, settingsFiles } = options;
      const on = { cwd, connection, queue, signal, onEvent, ignoreUntrusted, settingsFiles, run: id };
      const { message, needsResume } = await giveConfirmedOrder({ name: action, target, text, shown }, on, chat.keep);
      return needsResume ? `${message} Use resume for that.` : message;
    }),
  ].map(explaining);
}
