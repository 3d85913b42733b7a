import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { Task, TaskFile } from "../../protocols/plan/tasks.ts";
import { list, oneLine, paragraphs } from "../../protocols/text.ts";
import { idMaker } from "./normalize.ts";
import { fromSpecKit, type PhasedTask, refuseUnboxed, TASK_START } from "./spec-kit.ts";

// People also write marks such as [-] and [~] for work in progress, which GitHub does not draw as boxes.
const MARK = String.raw`\[(?:[xX]|[^\w\]\n])?\](?![(:])`;
const BOX = new RegExp(`^${MARK}\\s*`, "u");
const LOOSE_BOX = new RegExp(`^(?:( *)[-*+])?(?=${MARK} )`, "gmu");
const STRAY_BOX = /^[^\S\n]*[-*+•–][^\S\n]*\[[ xX]?\].+/gm;

const boxed = (item: Tokens.ListItem): string => (item.task ? `[${item.checked ? "x" : " "}] ${item.text}` : item.text);
const unboxed = (item: Tokens.ListItem): string => boxed(item).replace(BOX, "").trim();
const isBox = (item: Tokens.ListItem): boolean => BOX.test(boxed(item)) && unboxed(item) !== "";
const isNumbered = (item: Tokens.ListItem): boolean => isBox(item) && TASK_START.test(unboxed(item));

function itemsIn(tokens: readonly Token[]): Tokens.ListItem[] {
  return (tokens as MarkedToken[]).flatMap((token) => {
    if (token.type === "list") return token.items.flatMap((item) => [item, ...itemsIn(item.tokens)]);
    return token.type === "blockquote" ? itemsIn(token.tokens) : [];
  });
}

/** The tasks in a list of checkboxes, plain or Spec Kit's. */
export function fromMarkdown(text: string, path: string): TaskFile {
  // A box is meant as a task even if it lacks its bullet or a plain space, which would hide it in the task above.
  const tokens = lexer(text.replaceAll("\u00a0", " ").replace(LOOSE_BOX, "$1- "));
  const isSpecKit = itemsIn(tokens).some(isNumbered);
  const isTask = isSpecKit ? isNumbered : isBox;
  const nextId = idMaker([]);
  const found: PhasedTask[] = [];
  const stray: string[] = [];
  let [heading, phase, skipped] = ["", 0, 0];

  function take(item: Tokens.ListItem): void {
    const markedDone = /^\[[x✓✔✅]/iu.test(boxed(item));
    const task: Task = { id: nextId(), title: "", description: "", steps: [], dependsOn: [], markedDone };
    found.push({ task, phase });
    const parts = (item.tokens as MarkedToken[]).flatMap((token) => {
      if (token.type !== "list") return token.type === "checkbox" ? [] : [token.raw.trim()];
      for (const child of token.items) {
        const holdsTasks = isSpecKit && [child, ...itemsIn(child.tokens)].some(isNumbered);
        task.steps.push(holdsTasks ? visit(child) : unboxed(child));
      }
      return [];
    });
    const [title = "", ...more] = paragraphs(...parts)
      .replace(BOX, "")
      .split("\n");
    task.title = title || unboxed(item);
    task.description = paragraphs(more.join("\n").trim(), heading && `Section: ${heading}`);
  }

  function visit(item: Tokens.ListItem): string {
    if (isTask(item)) {
      take(item);
      return "";
    }
    if (isBox(item)) skipped++;
    return itemsIn(item.tokens).some(isTask) ? `- ${walk(item.tokens).trim()}\n` : `${item.raw.trimEnd()}\n`;
  }

  /** Takes the tasks out, and returns the remaining text. */
  function walk(blocks: readonly Token[]): string {
    const rest = (blocks as MarkedToken[]).map((token) => {
      if (token.type === "heading") {
        heading = token.depth > 1 ? token.text : "";
        if (token.depth <= 2 || /^\W*phase\b/i.test(token.text)) phase++;
      }
      if (token.type === "list") return token.items.map(visit).join("");
      if (token.type === "blockquote" && itemsIn([token]).some(isTask)) return walk(token.tokens);
      if (token.type !== "code" || token.codeBlockStyle) stray.push(...(token.raw.match(STRAY_BOX) ?? []));
      return token.raw;
    });
    return rest.join("");
  }

  const context = walk(tokens).replace(/\n{3,}/g, "\n\n");
  if (!isSpecKit) refuseUnboxed(context, path);
  const file = isSpecKit
    ? fromSpecKit(found, context, skipped)
    : { context, tasks: found.map(({ task }) => task), notices: [] as string[] };
  const lines = list(stray.map((line) => `"${oneLine(line, 60)}"`));
  if (lines)
    file.notices.push(`Markdown sees no list item in ${lines}. To build a task, start its line with "- [ ] ".`);
  return file;
}
