import { readJUnit } from "../test-results/formats/junit.ts";
import { joinNames, type Report, withoutParents } from "../test-results/report.ts";
import type { TestRunner } from "./test-runner.ts";

// Bun has one reporter, so a command that names its own is left to the plan's JUnit file.
const BUN = `if [[ $1 == test && $* != *--reporter-outfile* ]]; then
  keeps_going && without '^--bail' "$@" && set -- "\${args[@]}"
  report bun
  "$real" test --reporter=junit --reporter-outfile="$xml" "\${@:2}"
  finish $? '<failure'
fi`;

const DENO = `if [[ $1 == test && $* != *--junit-path* ]]; then
  keeps_going && without '^--fail-fast' "$@" && set -- "\${args[@]}"
  report deno
  "$real" test --junit-path="$xml" "\${@:2}"
  finish $? '<(failure|error)'
fi`;

const readBun = (xml: string): Promise<Report> =>
  readJUnit(xml, ({ file, name }, [outer, ...suites]) => ({
    file: file ?? outer,
    name: name === "(unhandled error)" ? "" : joinNames(...suites, name),
  }));

/** Deno lists a test beside its steps. */
async function readDeno(xml: string): Promise<Report> {
  const { tests } = await readJUnit(xml, ({ name = "" }, [file]) => ({ file, name }));
  return { tests: withoutParents(tests) };
}

export const bunAndDeno: TestRunner[] = [
  {
    name: "bun",
    shims: { bun: BUN },
    read: readBun,
    forFiles: (files) => ["bun", "test", ...files.map((file) => `./${file}`)],
  },
  {
    name: "deno",
    shims: { deno: DENO },
    read: readDeno,
    forFiles: (files) => ["deno", "test", "--allow-all", ...files],
    isIsolated: true,
  },
];
