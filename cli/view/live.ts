import { Listr, ListrDefaultRendererLogLevels } from "listr2";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { clip, oneLine, table } from "../../protocols/text.ts";
import { createNarrator } from "./narrator.ts";
import { say } from "./print.ts";
import { runningLine } from "./progress.ts";
import { printEnding, type View } from "./show-run.ts";
import { headline, MARKS } from "./summary.ts";

const REFRESH_MS = 250;
const RECENT_LINES = 6;
const MAX_RUNNING = 4;
const MAX_LISTED = 20;
const MAX_UNREAD_BYTES = 4_000_000;
const ORDER = Object.keys(MARKS);

function board({ features }: RunStatus, doing: ReadonlyMap<string, string>, rows: number, columns: number): string[] {
  const sorted = features.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  const shown = sorted.length > rows ? sorted.slice(0, rows - 1) : sorted;
  const cells = [
    ...["initializer", "lead"].flatMap((role) => (doing.has(role) ? [[`▸ ${role}`, "", doing.get(role) ?? ""]] : [])),
    ...shown.map(({ id, title, state }) => [
      `${MARKS[state]} ${id}`,
      oneLine(title, Math.max(8, Math.min(32, columns - 45))),
      (state === "working" && doing.get(id)) || state,
    ]),
  ];
  const lines = table(cells, "padEnd");
  return shown.length < sorted.length ? [...lines, `… and ${sorted.length - shown.length} more`] : lines;
}

/** The features, what each agent is doing, the latest news, spend and time, redrawn in place. */
export function liveView(): View {
  const narrate = createNarrator();
  const doing = new Map<string, string>();
  const news: string[] = [];
  let lastEventAt = Date.now();
  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  let drawing: Promise<unknown> | undefined;
  let isStalled = false;

  function frame(status: RunStatus): { title: string; output: string } {
    const { columns = 80, rows = 24 } = process.stdout;
    const running = (status.running ?? [])
      .slice(0, MAX_RUNNING)
      .map((each) => runningLine(each, Math.floor(columns / 4)));
    const lines = [
      ...board(status, doing, Math.max(3, rows - RECENT_LINES - running.length - 6), columns),
      ...running,
      ...news.slice(-RECENT_LINES).map((line) => `│ ${oneLine(line, columns)}`),
    ];
    return {
      title: headline({ ...status, seconds: status.seconds + Math.floor((Date.now() - lastEventAt) / 1000) }),
      output: lines.map((line) => clip(line, Math.max(20, columns - 8))).join("\n") || " ",
    };
  }

  function startDrawing(status: () => RunStatus): Promise<unknown> {
    const task = async (_: unknown, shown: { title: string; output: string }): Promise<void> => {
      const timer = setInterval(() => {
        Object.assign(shown, frame(status()));
        // Frames for a terminal that has stopped reading would pile up in memory all night.
        isStalled ||= process.stdout.writableLength > MAX_UNREAD_BYTES;
        if (isStalled) finish();
      }, REFRESH_MS);
      await finished;
      clearInterval(timer);
    };
    const rendererOptions = {
      clearOutput: true,
      formatOutput: "truncate",
      icon: { [ListrDefaultRendererLogLevels.OUTPUT]: " " },
    } as const;
    // Its own Ctrl-C handler would exit before the work is saved.
    return new Listr([{ title: "Starting", task }], { registerSignalListeners: false, rendererOptions }).run();
  }

  return {
    onEvent(event: RunEvent, status: () => RunStatus): void {
      if ("seq" in event) lastEventAt = event.at;
      if (event.type === "start") drawing ??= startDrawing(status);
      if (event.type === "tool_start" || event.type === "tool_end") {
        const who = event.role === "worker" ? (event.feature ?? "") : event.role;
        doing.set(who, event.type === "tool_start" ? `${oneLine(event.tool)} ${event.detail}` : "thinking");
      }
      if (event.type === "start" && event.job.kind === "plan") doing.set("initializer", "thinking");
      if (event.type === "planned" || event.type === "led") doing.delete(event.type === "led" ? "lead" : "initializer");
      const line = narrate(event);
      // The board already shows who is at work, and what has landed.
      const isRoutine =
        ["submitted", "landed", "running"].includes(event.type) ||
        (event.type === "start" && ["attempt", "trial", "plan"].includes(event.job.kind));
      if (!line || (isRoutine && !isStalled)) return;
      // What is said before work starts stays on the screen.
      if (!drawing || isStalled) say(line);
      else if (news.push(line) > MAX_LISTED) news.shift();
    },
    async close(status?: RunStatus): Promise<void> {
      finish();
      await drawing;
      if (!status) return;
      for (const line of news) say(line);
      printEnding(status, status.features.length <= MAX_LISTED);
    },
  };
}
