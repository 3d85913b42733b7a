import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { GOAL, REPLIES, TRY_IT } from "../../examples/expenses/recording.ts";
import { Git } from "../../host/git/git.ts";
import { run } from "../../orchestrator/lifecycle/run.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { resolveSettings } from "../../protocols/settings/settings.ts";
import { paragraphs, printable, quote } from "../../protocols/text.ts";
import { type Block, textBlock } from "../../protocols/transcript.ts";
import { type Answer, type Asked, serveStandIn } from "../../workers/models/stand-in.ts";
import { showOwnRun } from "../view/show-run.ts";

const MODEL = "recording";
const BRANCH = "coppice/demo";
/** On a terminal, so that a person can follow. The order of events never rests on it. */
const REPLY_MS = 300;

const LABEL = `This is a demo. The agents' replies are a recording that a model wrote.
No API is called and nothing is spent. The commands, tests and commits are real.
The goal: ${GOAL}.`;

interface Player {
  answer(asked: Asked): Promise<Answer>;
  follow(status: RunStatus): void;
}

/** Plays the recording. A request's history says which reply is next, so a repeated request gets the same one. */
function createPlayer(pauseMs: number): Player {
  const changes = new EventEmitter().setMaxListeners(0);
  let features: RunStatus["features"] = [];

  async function landing(id: string): Promise<void> {
    for (;;) {
      const feature = features.find((each) => each.id === id);
      if (feature?.passes) return;
      if (feature && ["failed", "held", "blocked"].includes(feature.state))
        throw new Error(`The recording needs ${id} to land, and it did not.`);
      await once(changes, "change");
    }
  }

  return {
    async answer({ role, feature, body }: Asked): Promise<Answer> {
      const turn = body.messages.filter((message) => message.role === "assistant").length;
      const reply = REPLIES[`${role} ${feature}`.trim()]?.[turn];
      if (!reply) throw new Error(`The recording has no more replies for this ${role}.`);
      const { text, calls = [], after = [] } = reply;
      for (const id of after) await landing(id);
      await sleep(pauseMs);
      const uses = calls.map((call, i): Block => ({ type: "tool_use", id: `toolu_${turn}_${i}`, ...call }));
      return { content: [...(text ? [textBlock(text)] : []), ...uses] };
    },
    follow(status: RunStatus): void {
      features = status.features;
      changes.emit("change");
    },
  };
}

/** An empty repository in a new folder, which holds the worktrees too. */
async function makeRepository(): Promise<string> {
  try {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "coppice-demo-")));
    process.env.XDG_STATE_HOME = join(folder, "state");
    const root = join(folder, "spent");
    mkdirSync(root);
    const git = new Git(root);
    await git.run(["init", "--quiet", "--template=", "--initial-branch=main"]).finally(() => git.close());
    return root;
  } catch (error) {
    throw new Refusal(`The demo needs git, bash and a temporary folder that it can write to. ${messageOf(error)}`);
  }
}

/** Why no sandbox can be used here, if none can. */
const sandboxProblem = (): Promise<string | undefined> =>
  chooseConfinement(resolveSettings()).then(
    () => undefined,
    (error) => messageOf(error).split("\n")[0],
  );

function ending({ state, features }: RunStatus, root: string, sentBack: readonly string[]): string {
  const script = process.argv[1] ?? "";
  const isOnPath = basename(script) === "coppice" && !script.includes("node_modules");
  const coppice = isOnPath ? "coppice" : `node ${quote(script)}`;
  if (state !== "finished" || !features.every(({ passes }) => passes))
    return `The demo did not finish, and cannot be resumed. Its repository is ${root}\nStart another with: ${coppice} demo`;
  return paragraphs(
    ["The gate sent these back to their workers, who repaired them:", ...sentBack].join("\n  "),
    [
      "That was a recording, and nothing was spent. Try what it built:",
      `cd ${quote(root)}`,
      `${coppice} review`,
      `${coppice} accept && ${TRY_IT}`,
    ].join("\n  "),
    `You can drop a feature there too. Changes that you ask for need a real model: ${coppice} resume --model ID`,
    `For a real run, set ANTHROPIC_API_KEY and, in your own repository:\n  ${coppice} run "<goal>"`,
  );
}

/** The real orchestrator builds the example project, with a recording in place of the model. */
export async function demo({ json }: { json?: boolean }): Promise<void> {
  const tell = (text: string): void => void (json ? process.stderr : process.stdout).write(`${printable(text)}\n`);
  // The SDK would add the user's tokens and headers to its requests.
  for (const name of Object.keys(process.env)) if (name.startsWith("ANTHROPIC_")) delete process.env[name];
  const root = await makeRepository();
  const problem = await sandboxProblem();
  tell(
    `${paragraphs(LABEL, problem && `${problem}\nThe recorded commands are known, so the demo runs without one.`)}\n`,
  );

  const player = createPlayer(process.stdout.isTTY && !json ? REPLY_MS : 0);
  const server = await serveStandIn(player.answer);
  const sentBack: string[] = [];
  const status = await showOwnRun(json, ({ signal, onEvent }) =>
    run({
      goal: GOAL,
      cwd: root,
      branch: BRANCH,
      model: MODEL,
      skills: [],
      settingsFiles: false,
      prices: { [MODEL]: { input: 0, output: 0 } },
      connection: { apiKey: "no-key-is-needed", baseURL: server.url },
      sandbox: problem === undefined,
      signal,
      onEvent(event, current): void {
        player.follow(current());
        if (event.type === "send_back") sentBack.push(`${event.feature}: ${event.failure.summary}`);
        onEvent?.(event, current);
      },
    }),
  ).finally(server.close);
  tell(`\n${ending(status, root, sentBack)}`);
}
