import { type DefaultRenderer, Listr, type ListrTaskWrapper, type SimpleRenderer } from "listr2";
import type { RunEvent } from "../../protocols/events.ts";
import { oneLine, printable } from "../../protocols/text.ts";
import type { FeatureStatus, RunStatus } from "../../state/status.ts";
import { createNarrator } from "./lines.ts";
import { headline, MARKS } from "./summary.ts";
import { printEnding, type View } from "./view.ts";

const REFRESH_MS = 250;
const RECENT_LINES = 6;
/** What is happening comes first, then what needs a person. */
const ORDER: FeatureStatus["state"][] = [
  "working",
  "testing",
  "held",
  "failed",
  "waiting",
  "blocked",
  "passed",
  "satisfied",
];

type Task = ListrTaskWrapper<unknown, typeof DefaultRenderer, typeof SimpleRenderer>;

function board({ features }: RunStatus, doing: ReadonlyMap<string, string>, rows: number): string[] {
  const sorted = features.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  const shown = sorted.length > rows ? sorted.slice(0, rows - 1) : sorted;
  const lines = shown.map(
    ({ id, title, state }) =>
      `${MARKS[state]} ${id}  ${oneLine(title, 40)}  ${(state === "working" && doing.get(id)) || state}`,
  );
  const others = ["initializer", "lead"].flatMap((role) => (doing.has(role) ? [`▸ ${role}  ${doing.get(role)}`] : []));
  return [...others, ...lines, ...(shown.length < sorted.length ? [`… and ${sorted.length - shown.length} more`] : [])];
}

/** The features, what each agent is doing, the latest news, spend and time, redrawn in place. */
export function liveView(): View {
  const narrate = createNarrator();
  const doing = new Map<string, string>();
  const news: string[] = [];
  const tasks: Task[] = [];
  let current: (() => RunStatus) | undefined;
  let lastEventAt = Date.now();
  let finish = (): void => {};
  let drawing: Promise<unknown> | undefined;
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });

  function draw(): void {
    const [features, latest] = tasks;
    if (!current || !features || !latest) return;
    const status = current();
    const fit = (lines: string[]): string =>
      lines.map((line) => oneLine(line, Math.max(20, (process.stdout.columns || 80) - 8))).join("\n");
    features.title = headline({ ...status, seconds: status.seconds + Math.floor((Date.now() - lastEventAt) / 1000) });
    features.output = fit(board(status, doing, Math.max(3, (process.stdout.rows || 24) - RECENT_LINES - 6))) || " ";
    latest.output = fit(news) || " ";
  }

  function startDrawing(): Promise<unknown> {
    const task = (_: unknown, wrapper: Task): Promise<void> => {
      tasks.push(wrapper);
      return finished;
    };
    const list = [
      { title: "Starting", task },
      { title: "Latest", task },
    ];
    // Its own Ctrl-C handler would exit before the work is saved.
    return new Listr(list, {
      concurrent: true,
      registerSignalListeners: false,
      rendererOptions: { clearOutput: true, formatOutput: "truncate" },
    }).run();
  }

  const timer = setInterval(draw, REFRESH_MS);
  return {
    onEvent(event: RunEvent, status: () => RunStatus): void {
      current = status;
      if ("seq" in event) lastEventAt = event.at;
      if (event.type === "start") drawing ??= startDrawing();
      if (event.type === "tool_start")
        doing.set(event.role === "worker" ? (event.feature ?? "") : event.role, `${event.tool} ${event.detail}`);
      if (event.type === "tool_end")
        doing.set(event.role === "worker" ? (event.feature ?? "") : event.role, "thinking");
      if (event.type === "planned" || event.type === "led") doing.delete(event.type === "led" ? "lead" : "initializer");
      const line = narrate(event);
      if (!line) return;
      // What is said before work starts stays on the screen.
      if (!drawing) process.stdout.write(`${printable(line)}\n`);
      else if (news.push(line) > RECENT_LINES) news.shift();
    },
    async close(status?: RunStatus): Promise<void> {
      clearInterval(timer);
      finish();
      await drawing;
      if (status) printEnding(status, status.features.length <= 20);
    },
  };
}
