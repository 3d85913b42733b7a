import { randomUUID } from "node:crypto";
import { appendFileSync, closeSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { sizeOf } from "../host/files/fs.ts";
import { readLines } from "../host/files/jsonl.ts";
import { exclusively } from "../host/locks/mutex.ts";
import { type Draft, MAX_MESSAGE_CHARACTERS, type Message, messageSchema } from "../protocols/message.ts";
import { bothEnds } from "../protocols/text.ts";

export interface Mail {
  messages: Message[];
  /** Where to read from next time, once these are delivered. */
  cursor: number;
  /** Lines that could not be read. */
  damaged: number;
}

function appendLines(path: string, text: string): void {
  const file = openSync(path, "a+");
  try {
    const { size } = fstatSync(file);
    const last = Buffer.from("\n");
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    // A writer that died in mid-line must not take this line with it.
    appendFileSync(file, last.toString() === "\n" ? text : `\n${text}`);
  } finally {
    closeSync(file);
  }
}

/** One append-only JSONL file for each agent. Any process may write to them. */
export class Inboxes {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** A `request_id` that the inbox already holds is not sent again, so a sender that crashed can repeat itself. */
  async send(to: string, ...drafts: readonly Draft[]): Promise<Message[]> {
    const held = drafts.some(({ request_id }) => request_id) ? this.read(to, 0).messages : [];
    const known = new Set(held.map(({ request_id }) => request_id));
    const messages = drafts
      .map(
        ({ request_id = randomUUID(), from_agent, content, kind }): Message => ({
          request_id,
          from_agent,
          to_agent: to,
          content: bothEnds(content, MAX_MESSAGE_CHARACTERS - 100),
          status: "pending",
          timestamp: new Date().toISOString(),
          kind,
        }),
      )
      .filter(({ request_id }) => !known.has(request_id));
    await this.#append(to, messages);
    return messages;
  }

  read(agent: string, from: number, limit = Infinity): Mail {
    const mail: Mail = { messages: [], cursor: from, damaged: 0 };
    if (sizeOf(this.#path(agent)) <= from) return mail;
    for (const { text, end } of readLines(this.#path(agent), from)) {
      if (mail.messages.length === limit) break;
      mail.cursor = end;
      try {
        const message = messageSchema.parse(JSON.parse(text));
        if (message.status === "pending") mail.messages.push(message);
      } catch {
        if (text.trim()) mail.damaged++;
      }
    }
    return mail;
  }

  async markDelivered(agent: string, messages: readonly Message[]): Promise<void> {
    const timestamp = new Date().toISOString();
    const receipts = messages.map((message): Message => ({ ...message, content: "", status: "delivered", timestamp }));
    await this.#append(agent, receipts);
  }

  /** Calls `onHint` when there may be something to read. Several changes can come as one hint. */
  async watch(agent: string, onHint: () => void): Promise<() => Promise<void>> {
    const { watch } = await import("chokidar");
    const path = this.#path(agent);
    appendFileSync(path, "");
    // Hints are only a short cut: the reader also looks on a timer, so a watcher that fails loses nothing.
    const watcher = watch(path).on("all", onHint).on("error", onHint);
    return () => watcher.close();
  }

  #path(agent: string): string {
    return join(this.#folder, `${agent}.jsonl`);
  }

  async #append(agent: string, messages: readonly Message[]): Promise<void> {
    if (messages.length === 0) return;
    const path = this.#path(agent);
    await exclusively(path, () =>
      appendLines(path, messages.map((message) => `${JSON.stringify(message)}\n`).join("")),
    );
  }
}
