import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { namesIn } from "../../../host/files/fs.ts";
import { replayLog } from "../../../host/files/jsonl.ts";
import { resolveRef } from "../../../host/git/commits.ts";
import { openRepository, type Repository } from "../../../host/git/repository.ts";
import { chooseConfinement } from "../../../project/environment/confinement.ts";
import { launcher } from "../../../project/environment/outside-programs.ts";
import { projectFile } from "../../../project/settings/files.ts";
import { type LoadedSettings, loadSettings } from "../../../project/settings/load.ts";
import { messageOf, Pause, Refusal } from "../../../protocols/errors.ts";
import type { Event } from "../../../protocols/journal/events.ts";
import type { RunStatus } from "../../../protocols/report/status.ts";
import { dollars } from "../../../protocols/text.ts";
import { Transcript } from "../../../state/transcript.ts";
import { askModel } from "../../../workers/agent/conversation.ts";
import { repetitionGuard, settle, turnCap } from "../../../workers/agent/hooks.ts";
import { runAgent } from "../../../workers/agent/loop.ts";
import { CHAT_LEAD_ROLE } from "../../../workers/roles/chat-lead.ts";
import { systemPrompt } from "../../../workers/roles/prompt.ts";
import { billingNotices, connect } from "../../agents/models.ts";
import { inspectRepository } from "../../lifecycle/inspect-repository.ts";
import { type RunOptions, readFlags } from "../../lifecycle/request.ts";
import { howItBegins } from "../give.ts";
import { chatTools } from "./tools.ts";

const TURNS_PER_MESSAGE = 40;
const MAX_MESSAGE = 300_000;

export interface ChatOptions extends Omit<RunOptions, "goal" | "spec" | "plan"> {
  /** Asked before each action that spends money on a run or changes one. */
  confirm(question: string): Promise<boolean>;
  /** What the user should know, and each tool that the lead uses. */
  onNotice?(text: string): void;
  /** Goes on with the latest conversation. */
  continue?: boolean;
}

export interface Chat {
  /** Resolves to the lead's reply. Wait for it before you say more. */
  say(text: string): Promise<string>;
  readonly spendUsd: number;
  /** Resolves once the runs that the conversation started have ended. Abort `signal` to pause them. */
  close(): Promise<void>;
}

function chatFolder({ commonDir }: Repository, isContinued: boolean): string {
  const parent = join(commonDir, "coppice", "chats");
  const latest = isContinued
    ? namesIn(parent)
        .filter((name) => existsSync(join(parent, name, "spent.jsonl")))
        .sort()
        .at(-1)
    : undefined;
  if (isContinued && !latest) throw new Refusal("There is no conversation to go on with. Leave out --continue.");
  return join(parent, latest ?? new Date().toISOString().replace(/\D/g, ""));
}

async function open(
  repository: Repository,
  { confirm, onNotice, continue: isContinued = false, ...options }: ChatOptions,
): Promise<Chat> {
  const { connection = {}, signal = new AbortController().signal } = options;
  const load = (): Promise<LoadedSettings> => loadSettings(projectFile(repository.root), readFlags(options), options);
  const { settings, notices } = await load();
  const folder = chatFolder(repository, isContinued);
  const head = (await resolveRef(repository, "HEAD")) ?? (await repository.git.text(["mktree"]));
  const { secrets, instructions, guidance } = await inspectRepository(repository, head, settings, connection.apiKey);
  const ledger = join(folder, "spent.jsonl");
  let spendUsd = 0;
  replayLog(
    ledger,
    (line) => {
      spendUsd += Object(line).usd;
    },
    "Delete it to go on.",
  );

  function record(event: Event): void {
    if (event.type === "notice") onNotice?.(event.text);
    if (event.type !== "spent") return;
    spendUsd += event.usd;
    appendFileSync(ledger, `${JSON.stringify({ at: Date.now(), ...event })}\n`);
  }
  function admit(): void {
    if (spendUsd >= settings.budget)
      throw new Pause(
        `This conversation has spent its ${dollars(settings.budget)}. Go on with: coppice chat --continue --budget USD`,
      );
  }
  const model = settings.models.lead;
  for (const text of [...notices, ...billingNotices(settings, [model])]) onNotice?.(text);
  const launch = launcher(repository.root, settings, await chooseConfinement(settings));
  const models = await connect({ settings, secrets, record, admit, connection, launch, wanted: [model] }, signal);

  const runs: Promise<unknown>[] = [];
  function keep(running: Promise<RunStatus>): Promise<string> {
    runs.push(running.catch((error) => onNotice?.(messageOf(error))));
    return howItBegins(running, "The run is under way.");
  }
  mkdirSync(folder, { recursive: true });
  const tools = chatTools({
    repository,
    secrets,
    options,
    confirm,
    keep,
    budget: async () => (await load()).settings.budget,
    planFile: join(folder, "feature-list.json"),
  });
  const system = systemPrompt(CHAT_LEAD_ROLE, instructions, guidance.playbook, guidance.memory);
  const transcript = new Transcript(join(folder, "transcript.jsonl"), { system, tools: tools.map(({ spec }) => spec) });

  return {
    get spendUsd(): number {
      return spendUsd;
    },
    async say(text: string): Promise<string> {
      if (!text.trim() || text.length > MAX_MESSAGE)
        throw new Refusal(`A message has from 1 to ${MAX_MESSAGE} characters.`);
      settle(transcript, "This was cut short, and may not have been done.");
      transcript.assign(secrets.redact(text));
      const lastTurn = transcript.replies + TURNS_PER_MESSAGE;
      const ending = await runAgent({
        transcript,
        tools,
        hooks: [
          repetitionGuard(transcript),
          turnCap(transcript, () => lastTurn - transcript.replies, "The lead ran out of turns. Ask it to go on."),
        ],
        ask: () => askModel({ role: "lead", model, transcript, models, signals: { abort: signal, stop: signal } }),
        emit: (activity) => activity.type === "tool_start" && onNotice?.(`${activity.tool} ${activity.detail}`.trim()),
      });
      return ending.kind === "stopped" ? ending.reason : ending.kind === "replied" ? ending.text : "";
    },
    async close(): Promise<void> {
      await Promise.all([models.end(transcript.path), ...runs]);
      await repository.git.close();
    },
  };
}

/** A conversation with the lead, to shape a plan, hand work to the workers and ask about a run. */
export async function chat(options: ChatOptions): Promise<Chat> {
  const repository = await openRepository(resolve(options.cwd ?? "."));
  return open(repository, options).catch(async (error) => {
    await repository.git.close();
    throw error;
  });
}
