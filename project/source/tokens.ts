// Just enough of the syntax that languages share to tell code from strings and comments. Nothing is
// concluded from it alone: what is built with it is then run.

const IMPORT = [
  /import\s[^;'"]{0,2000}?\bfrom\s*["'][^"'\n]+["'];?/,
  /import\s*\((?!["'])[^)]{0,4000}\)/,
  /import (?:[\w.]+ )?["'][^"'\n]+["'];?/,
  /from [\w.]+ import (?:\([^)]{0,4000}\)|[\w ,*]+)/,
  /(?:import|package) [\w.*, ]+;?(?=[ \t\r]*$)/,
  /(?:const|let|var) [\w\s{},:$]{1,2000}=\s*require\(["'][^"'\n]+["']\)[\w.]*;?(?=[ \t\r]*$)/,
  /use [\w\s:{},*()/]{1,2000};/,
  /#include .*/,
]
  .map(({ source }) => source)
  .join("|");

const TOKEN = new RegExp(
  [
    `(?<import>(?=[cfilpuv#])(?<=^[ \\t]{0,40})(?:${IMPORT}))`,
    /(?<string>r(?<hashes>#+)"[\s\S]*?"\k<hashes>|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\\n]|\\.)*')/.source,
    /(?<comment>\/\/.*|\/\*[\s\S]{0,5000}?\*\/|# .*)/.source,
    /(?<word>[A-Za-z_$][\w$]*)/.source,
    /(?<other>\s+|[\d][\w.]*|[\s\S])/.source,
  ].join("|"),
  "gm",
);
const KINDS = ["import", "string", "comment", "word", "other"] as const;

export interface Token {
  kind: (typeof KINDS)[number];
  text: string;
}

/** Joined again, the tokens are the text. An import statement is one token. */
export const tokensOf = (text: string): Token[] =>
  Array.from(text.matchAll(TOKEN), ({ 0: token, groups }) => ({
    kind: KINDS.find((kind) => groups?.[kind] !== undefined) ?? "other",
    text: token,
  }));

export const wordsIn = (text: string): string[] => text.match(/[A-Za-z_$][\w$]*/g) ?? [];
