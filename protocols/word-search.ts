const MAX_WORDS = 12;

export const wordsOf = (query: string): string[] =>
  [...new Set(query.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu))].slice(0, MAX_WORDS);

/** The items that hold any of the query's words, best first. A word that few items hold counts for more. */
export function rank<Item>(items: readonly Item[], query: string, textOf: (item: Item) => string): Item[] {
  const texts = items.map((item) => textOf(item).toLowerCase());
  const scores = items.map(() => 0);
  for (const word of wordsOf(query)) {
    const hits = texts.map((text) => Math.min(3, text.split(word, 4).length - 1));
    const weight = Math.log(1 + items.length / hits.filter(Boolean).length);
    for (const [i, times] of hits.entries())
      if (times > 0) scores[i] = (scores[i] ?? 0) + weight * (1 + Math.log(times) / 2);
  }
  return items
    .map((item, i) => ({ item, score: scores[i] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
