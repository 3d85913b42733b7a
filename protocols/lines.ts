import { diffArrays } from "diff";

/** Past this many changed lines a file has been written anew, and comparing takes seconds. */
const MAX_EDITS = 4000;

/** Each with its line end. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Where a line of an edited text was before the edit. A changed line has the place of the one that it replaces or follows. */
export interface LineOrigin {
  index: number;
  isKept: boolean;
}

export function originsOf(before: string[], after: string[]): LineOrigin[] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS }) ?? [
    { value: after, added: true, removed: false },
  ];
  let [next, replaced] = [0, 0];
  return parts.flatMap(({ value, added, removed }): LineOrigin[] => {
    const start = next - replaced;
    if (added) return value.map((_, i) => ({ index: Math.max(0, Math.min(start + i, next - 1)), isKept: false }));
    next += value.length;
    replaced = removed ? value.length : 0;
    return removed ? [] : value.map((_, i) => ({ index: next - value.length + i, isKept: true }));
  });
}
