import { execFile } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Inboxes } from "../../state/inbox.ts";
import { scratchFolder } from "../support/environment.ts";

const note = (content, more = {}) => ({ from_agent: "writer", kind: "note", content, ...more });
const contents = ({ messages }) => messages.map(({ content }) => content);

test("eight processes that append at once lose and duplicate nothing", async () => {
  const folder = scratchFolder();
  const script = `
    const { Inboxes } = await import(${JSON.stringify(new URL("../../dist/state/inbox.js", import.meta.url))});
    const [folder, name] = process.argv.slice(1);
    for (let i = 0; i < 40; i++) await new Inboxes(folder).send("a", { from_agent: name, kind: "note", content: i + " " + "x".repeat(i * 500) });`;
  const names = Array.from({ length: 8 }, (_, i) => `writer${i}`);
  await Promise.all(
    names.map((name) => promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, folder, name])),
  );
  const { messages, damaged } = new Inboxes(folder).read("a", 0);
  expect(damaged).toBe(0);
  for (const name of names) {
    const own = messages
      .filter(({ from_agent }) => from_agent === name)
      .map(({ content }) => Number.parseInt(content, 10));
    expect(own).toEqual(Array.from({ length: 40 }, (_, i) => i));
  }
});

test("a torn last line costs only that line", async () => {
  const folder = scratchFolder();
  const inboxes = new Inboxes(folder);
  await inboxes.send("a", note("before"));
  appendFileSync(join(folder, "a.jsonl"), '{"request_id":"half');
  const first = inboxes.read("a", 0);
  await inboxes.send("a", note("after"));
  const second = inboxes.read("a", first.cursor);
  expect([contents(first), first.damaged, contents(second), second.damaged]).toEqual([["before"], 0, ["after"], 1]);
});

test("a repeated request is sent once, and delivery is a new line", async () => {
  const folder = scratchFolder();
  const inboxes = new Inboxes(folder);
  for (const _ of [1, 2]) await inboxes.send("a", note("task", { request_id: "r1" }));
  const mail = inboxes.read("a", 0);
  await inboxes.markDelivered("a", mail.messages);
  const lines = readFileSync(join(folder, "a.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const common = { request_id: "r1", from_agent: "writer", to_agent: "a", timestamp: expect.any(String) };
  expect(lines).toMatchObject([
    { ...common, content: "task", status: "pending" },
    { ...common, status: "delivered" },
  ]);
  expect(inboxes.read("a", mail.cursor).messages).toEqual([]);
});

test("a reader that follows its cursor gets any text once, in order", async () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.nat(40_000).map((size) => "🌳\n".repeat(size)),
  );
  const property = fc.asyncProperty(fc.array(fc.array(text, { maxLength: 3 }), { maxLength: 5 }), async (rounds) => {
    const inboxes = new Inboxes(scratchFolder());
    let cursor = 0;
    for (const round of rounds) {
      await inboxes.send("a", ...round.map((content) => note(content)));
      const mail = inboxes.read("a", cursor);
      expect(contents(mail)).toEqual(round);
      cursor = mail.cursor;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a watcher is told when there is something to read", async () => {
  const inboxes = new Inboxes(scratchFolder());
  const seen = [];
  const stop = await inboxes.watch("a", () => seen.push(...contents(inboxes.read("a", 0))));
  await inboxes.send("a", note("hello"));
  await vi.waitFor(() => expect(seen).toContain("hello"), { timeout: 30_000 });
  await stop();
});
