import { memory, searchMemory } from "../../orchestrator/report/memory.ts";
import { say } from "../view/print.ts";

export async function showMemory({ words }: { words: string[] }): Promise<void> {
  const query = words.join(" ");
  const { path, text } = memory();
  if (!query) return say(`${text || "There are no lessons yet."}\n\nEdit them in ${path}`);
  say((await searchMemory(query)).map((found) => `[${found.source}] ${found.text}`).join("\n") || "Nothing was found.");
}
