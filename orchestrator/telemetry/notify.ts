import { awakeTimeout } from "../../host/clock.ts";
import { loadExeca } from "../../host/processes/execa.ts";
import { messageOf } from "../../protocols/errors.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { clip, dollars, oneLine, tally } from "../../protocols/text.ts";

const TIMEOUT_MS = 10_000;
const MAX_TEXT = 3000;

interface Notification {
  event: "finished" | "planned" | "paused" | "question";
  run: string;
  branch: string;
  text: string;
}

function describe(event: RunEvent, status: () => RunStatus): [Notification["event"], string] | undefined {
  if (event.type === "asked" && event.to === "human") return ["question", `has a question: ${event.question}`];
  if (event.type === "send_back" && event.to === "held")
    return ["question", `needs your approval: ${event.feature} changes what your tests expect.`];
  if (event.type !== "end") return undefined;
  const { features, spendUsd } = status();
  return [
    event.outcome.state,
    `is ${event.outcome.state}: ${tally(features)}, for ${dollars(spendUsd)}. ${event.outcome.reason ?? ""}`.trim(),
  ];
}

/** In Slack these three make links and mentions, such as <!channel>. */
const escapeSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

async function post(url: string, notification: Notification): Promise<void> {
  const body = JSON.stringify({ ...notification, text: escapeSlack(notification.text), mrkdwn: false });
  const response = await fetch(url, {
    method: "POST",
    body,
    headers: { "content-type": "application/json" },
    signal: awakeTimeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`the webhook answered ${response.status}`);
}

/** The text travels in variables, so none of it is ever parsed as a command. */
async function call(command: string, { event, run, branch, text }: Notification): Promise<void> {
  const execa = await loadExeca();
  const env = {
    COPPICE_EVENT: event,
    COPPICE_RUN: run,
    COPPICE_BRANCH: branch,
    COPPICE_TEXT: text.replaceAll("\0", ""),
  };
  const cancelSignal = awakeTimeout(TIMEOUT_MS);
  const running = execa("bash", ["-c", command], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
    cancelSignal,
    killSignal: "SIGKILL",
  });
  // Otherwise execa waits for any process that the command has left behind.
  cancelSignal.addEventListener("abort", () => running.stderr.destroy());
  await running.catch((error) => error.exitCode === 0 || Promise.reject(error));
}

/** Tells a person when a run ends, pauses or has a question. The run never waits for it. */
export class Notifier {
  readonly #settings: Settings;
  readonly #onFailure: (text: string) => void;
  readonly #sending: Promise<unknown>[] = [];
  /** Opening a run that is already over is not news. */
  #hasWorked = false;

  constructor(settings: Settings, onFailure: (text: string) => void) {
    this.#settings = settings;
    this.#onFailure = onFailure;
  }

  readonly onEvent = (event: RunEvent, status: () => RunStatus): void => {
    const { notifyUrl, notifyCommand } = this.#settings;
    this.#hasWorked ||= event.type === "start";
    const news = this.#hasWorked && (notifyUrl || notifyCommand) && describe(event, status);
    if (!news) return;
    const { run, branch } = status();
    const notification = { event: news[0], run, branch, text: clip(`Coppice run ${run} ${news[1]}`, MAX_TEXT) };
    const sent = [notifyUrl && post(notifyUrl, notification), notifyCommand && call(notifyCommand, notification)];
    // A webhook's address is its password.
    const report = (error: unknown): void =>
      this.#onFailure(
        `A notification was not delivered: ${oneLine(messageOf(error).replaceAll(notifyUrl ?? "\0", "its address"))}`,
      );
    for (const sending of sent) if (sending) this.#sending.push(sending.catch(report).catch(() => {}));
  };

  /** Resolves when all that was sent has arrived or timed out. */
  async close(): Promise<void> {
    await Promise.all(this.#sending);
  }
}
