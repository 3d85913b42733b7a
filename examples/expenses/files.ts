// The files that the recorded agents write.

const TEST = `import assert from "node:assert/strict";
import test from "node:test";`;

export const manifest = `{
  "name": "spent",
  "private": true,
  "type": "module",
  "scripts": { "test": "node --test" }
}
`;

export const smokeTest = `${TEST}
import { readFileSync } from "node:fs";

test("the project is made of ES modules", () => {
  assert.equal(JSON.parse(readFileSync("package.json", "utf8")).type, "module");
});
`;

export const ledger = String.raw`const fieldsOf = (line) => line.split(",");

/** Rows of date,category,note,amount under a header line. Amounts become whole cents. */
export function parseLedger(text) {
  return text.trim().split(/\r?\n/).slice(1).map((line, i) => {
    const [date, category, note, amount] = fieldsOf(line);
    if (!/^\d+(\.\d\d?)?$/.test(amount)) throw new Error("Line " + (i + 2) + " has no amount: " + line);
    return { date, category, note, cents: Math.round(amount * 100) };
  });
}
`;

export const ledgerTest = String.raw`${TEST}
import { parseLedger } from "../src/ledger.js";

test("rows become expenses in whole cents", () => {
  assert.deepEqual(parseLedger("header\r\n2026-03-02,food,Market,19.99\r\n"), [
    { date: "2026-03-02", category: "food", note: "Market", cents: 1999 },
  ]);
});

test("a bad amount names its line", () => {
  assert.throws(() => parseLedger("header\n2026-03-02,food,Market,lots"), /Line 2/);
});
`;

export const sample = `date,category,note,amount
2026-03-02,food,Market,42.10
2026-03-09,travel,Train to the coast,68.00
2026-03-21,garden,Seed potatoes,12.50
2026-04-04,food,Market,38.75
2026-04-11,garden,Pruning saw,29.99
2026-04-25,travel,Bus pass,45.00
2026-05-06,food,Bakery,9.60
`;

export const table = String.raw`export const sum = (expenses) => expenses.reduce((cents, each) => cents + each.cents, 0);

export const money = (cents) => (cents / 100).toFixed(2);

/** One [name, cents] row for each distinct key. */
export const totalsBy = (expenses, keyOf) =>
  [...new Set(expenses.map(keyOf))].map((key) => [key, sum(expenses.filter((each) => keyOf(each) === key))]);

/** The rows under a title, with bars of up to 20 marks. */
export function table(title, rows) {
  const most = Math.max(1, ...rows.map(([, cents]) => cents));
  const line = ([name, cents]) =>
    "  " + name.padEnd(8) + money(cents).padStart(8) + "  " + "#".repeat(Math.round((20 * cents) / most));
  return [title, ...rows.map(line)].join("\n");
}
`;

export const report = String.raw`import { money, sum } from "./table.js";

const total = (expenses) => "Spent " + money(sum(expenses)) + " in all";

const SECTIONS = [total];

export const report = (expenses) => SECTIONS.map((section) => section(expenses)).join("\n\n");
`;

export const command = `import { readFileSync } from "node:fs";
import { parseLedger } from "./src/ledger.js";
import { report } from "./src/report.js";

try {
  if (!process.argv[2]) throw new Error("Usage: node spent.js FILE.csv");
  console.log(report(parseLedger(readFileSync(process.argv[2], "utf8"))));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
`;

export const commandTest = String.raw`${TEST}
import { spawnSync } from "node:child_process";
import { report } from "../src/report.js";
import { table, totalsBy } from "../src/table.js";

const spent = (...args) => spawnSync(process.execPath, ["spent.js", ...args], { encoding: "utf8" });

test("the report starts with the total", () => {
  assert.match(report([{ date: "2026-03-02", category: "food", cents: 1250 }]), /^Spent 12\.50 in all/);
});

test("bars are scaled to the largest total", () => {
  const rows = totalsBy([{ note: "a", cents: 900 }, { note: "b", cents: 100 }, { note: "a", cents: 100 }], (each) => each.note);
  assert.match(table("Notes", rows), /^Notes\n +a +10\.00 +#{20}\n +b +1\.00 +##$/);
});

test("the command reads a file, and fails without one", () => {
  assert.match(spent("sample.csv").stdout, /^Spent \d+\.\d\d in all/);
  assert.equal(spent().status, 1);
});
`;

export const plainFields = 'const fieldsOf = (line) => line.split(",");';

/** Drops the quotes, but still splits at a comma between them. */
export const hastyFields = `const fieldsOf = (line) => line.split(",").map((field) => field.replaceAll('"', ""));`;

export const quotedFields = `const FIELD = /(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g;

const fieldsOf = (line) => [...line.matchAll(FIELD)].map(([, quoted, bare]) => bare ?? quoted.replaceAll('""', '"'));`;

export const quotesTest = String.raw`${TEST}
import { parseLedger } from "../src/ledger.js";

const noteOf = (field) => parseLedger("header\n2026-05-16,food," + field + ",54.20")[0].note;

test("a quoted field may hold a comma", () => assert.equal(noteOf('"Dinner, with tip"'), "Dinner, with tip"));

test("a doubled quote is one quote", () => assert.equal(noteOf('"A 12"" pizza"'), 'A 12" pizza'));
`;

export const categories = `import { table, totalsBy } from "./table.js";

export const byCategory = (expenses) =>
  table("By category", totalsBy(expenses, (each) => each.category).sort((a, b) => b[1] - a[1]));
`;

export const categoriesTest = String.raw`${TEST}
import { report } from "../src/report.js";

test("the report totals each category, largest first", () => {
  const expenses = [["food", 100], ["travel", 900], ["food", 250]].map(([category, cents]) => ({ date: "2026-03-02", category, cents }));
  assert.match(report(expenses), /By category\n +travel +9\.00 +#+\n +food +3\.50 /);
});
`;

export const months = `import { table, totalsBy } from "./table.js";

export const byMonth = (expenses) => table("By month", totalsBy(expenses, (each) => each.date.slice(0, 7)).sort());
`;

export const monthsTest = String.raw`${TEST}
import { report } from "../src/report.js";

test("the report totals each month, oldest first", () => {
  const expenses = [["2026-04-01", 900], ["2026-03-02", 100], ["2026-03-30", 250]].map(([date, cents]) => ({ date, category: "food", cents }));
  assert.match(report(expenses), /By month\n +2026-03 +3\.50 +#+\n +2026-04 +9\.00 /);
});
`;

/** The report, with these sections after its total. */
export const reportWith = (sections: Record<string, string>): string =>
  Object.entries(sections)
    .map(([name, file]) => `import { ${name} } from "./${file}";\n`)
    .join("") + report.replace("[total]", `[total, ${Object.keys(sections).join(", ")}]`);
