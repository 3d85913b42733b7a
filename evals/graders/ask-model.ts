import { afterAwake } from "../../host/clock.ts";
import { Secrets } from "../../host/secrets.ts";
import { connect } from "../../orchestrator/agents/models.ts";
import { runToFinish } from "../../orchestrator/agents/open.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { launcher } from "../../project/environment/outside-programs.ts";
import type { Event } from "../../protocols/journal/events.ts";
import { Transcript } from "../../state/transcript.ts";
import { askModel } from "../../workers/agent/conversation.ts";
import { turnCap } from "../../workers/agent/hooks.ts";
import { type Ending, type Hook, runAgent } from "../../workers/agent/loop.ts";
import type { Models } from "../../workers/models/models.ts";
import { systemPrompt } from "../../workers/roles/prompt.ts";
import type { Tool } from "../../workers/tools/tool.ts";
import type { LiveEval } from "../trials/session.ts";

const MAX_TURNS = 10;
const PATIENCE_MS = 15 * 60_000;
const ROLE_OF = { grader: "reviewer", improver: "lead" } as const;

interface Question<Result> {
  by: keyof typeof ROLE_OF;
  model: string;
  /** The transcript's file. If it exists, the answer is found again rather than paid for. */
  path: string;
  prompt: string;
  task: string;
  /** Takes the answer. */
  tool: Tool<Result>;
}

async function openModels(live: LiveEval, { by, model }: Question<unknown>): Promise<Models> {
  const { session, configuration, store } = live;
  const { connection = {} } = session.options;
  const secrets = new Secrets({ ...process.env, COPPICE_API_KEY: connection.apiKey });
  const record = (event: Event): void => void (event.type === "spent" && session.spend(store, by, event));
  // A grader that changed with the weather could not be compared.
  const settings = { ...configuration.settings, fallbackModel: undefined };
  const launch = launcher(configuration.root, settings, await chooseConfinement(settings));
  const admit = (): void => session.admit();
  return connect({ settings, secrets, record, admit, connection, launch, wanted: [model] }, session.signal);
}

/** Puts one question to a model, through the loop that all agents share. Undefined if it gives no answer. */
export async function ask<Result>(live: LiveEval, question: Question<Result>): Promise<Result | undefined> {
  const { by, model, path, prompt, task, tool } = question;
  const transcript = new Transcript(path, { system: systemPrompt(prompt, undefined), tools: [tool.spec] });
  if (transcript.turns.length === 0) transcript.assign(task);
  const models = await openModels(live, question);
  const { session } = live;
  const signals = { abort: session.signal, stop: session.signal };
  const conversation = { role: ROLE_OF[by], model, transcript, models, signals };
  const run = (hooks: readonly Hook[], goesOn?: () => Promise<boolean>): Promise<Ending<Result>> =>
    runAgent({ transcript, tools: [tool], hooks, goesOn, ask: () => askModel(conversation), emit: () => {} }).finally(
      () => models.end(path),
    );
  const cap = turnCap(transcript, () => MAX_TURNS - transcript.replies, "It ran out of turns.");
  // Outages are waited out for ever, and here there is no run whose clock would end that.
  const cancelTimeout = afterAwake(PATIENCE_MS, () =>
    session.pause(`The ${by} has had no answer from ${model}. Try again later.`),
  );
  const ending = await runToFinish({ transcript, run }, [cap], `Answer with ${tool.spec.name}.`).finally(cancelTimeout);
  return ending.kind === "finished" ? ending.result : undefined;
}
