import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PASTE_MS = 30;

/** What a person types, or a script pipes in. Both resolve to nothing once the input has ended. */
export interface Input {
  /** On a terminal, lines that arrive together are one message. */
  message(prompt: string): Promise<string | undefined>;
  /** On a terminal, only a line that is typed after the prompt counts. Earlier ones stay as messages. */
  answer(prompt: string): Promise<string | undefined>;
  close(): void;
}

export function openInput(signal: AbortSignal): Input {
  const { stdin, stdout } = process;
  const lines: string[] = [];
  const changes = new EventEmitter();
  let isClosed = false;
  // A terminal that has gone fails each read, and even the attempt to let go of it.
  stdin.on("error", () => {});
  const terminal = createInterface({ input: stdin, output: stdout, signal })
    .on("line", (line) => lines.push(line) && changes.emit("change"))
    .on("close", () => {
      isClosed = true;
      changes.emit("change");
    })
    .on("error", () => setImmediate(() => terminal.close()))
    // On a terminal, readline takes Ctrl-C for itself.
    .on("SIGINT", () => process.emit("SIGINT"));

  async function awaitLine(prompt: string, position: number): Promise<void> {
    terminal.setPrompt(prompt);
    stdout.write(prompt);
    while (lines.length <= position && !isClosed) await once(changes, "change");
    if (signal.aborted) lines.length = 0;
  }

  return {
    async message(prompt: string): Promise<string | undefined> {
      await awaitLine(prompt, 0);
      if (!stdin.isTTY || lines.length === 0) return lines.shift();
      await sleep(PASTE_MS);
      return lines.splice(0).join("\n");
    },
    async answer(prompt: string): Promise<string | undefined> {
      const position = stdin.isTTY ? lines.length : 0;
      await awaitLine(prompt, position);
      return lines.splice(position, 1)[0];
    },
    close: () => terminal.close(),
  };
}
