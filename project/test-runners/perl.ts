import { causeOf } from "../test-results/causes.ts";
import { leavesOf, parseTap } from "../test-results/formats/tap.ts";
import type { Case, Report } from "../test-results/report.ts";
import type { TestRunner } from "./test-runner.ts";

const PROVE = `if [[ ! " $* " =~ \\ (-V|--version|-h|--help|-D|--dry)\\  ]]; then
  report prove
  PERL_TEST_HARNESS_DUMP_TAP=$collector/$$ copying "$out" "$real" "$@"; status=$?
  (cd "$collector/$$" && find . -type f -exec awk 'BEGIN { print "\\n#file " ARGV[1] } 1' {} \\;) >>"$out" 2>/dev/null
  rm -rf "$collector/$$"
  finish $status '^Test Summary Report'
fi`;

/** What prove printed, and then each file's TAP after a line `#file <path>`. */
function readProve(text: string): Report {
  const [printed = "", ...streams] = text.split(/^#file /m);
  // Only the summary tells of a file's exit status.
  const listed = new Set(
    [...printed.matchAll(/^(\S+) +\(Wstat: [1-9]/gm)].map(([, file]) => file?.replace(/^\.\//, "")),
  );
  const tests = streams.flatMap((stream): Case[] => {
    const file = stream.slice(0, stream.indexOf("\n")).replace(/^(\.\/)+/, "");
    const { points, isCut } = parseTap(stream);
    const leaves = leavesOf(points).map((leaf) => ({ ...leaf, file }));
    const isBroken = isCut || (listed.has(file) && !leaves.some(({ status }) => status === "failed"));
    if (!isBroken) return leaves;
    const errors = printed.split("\n").filter((line) => line.includes(` at ${file} line `) && !/^\s*#/.test(line));
    return [...leaves, { file, name: "", status: "failed", cause: causeOf(errors.join("\n"), "error") }];
  });
  return { tests, isCut: /^Bailout called/m.test(printed) || !/^Result: /m.test(printed) };
}

export const perl: TestRunner[] = [
  {
    name: "prove",
    shims: { prove: PROVE },
    read: readProve,
    forFiles: (files) => ["prove", "-l", ...files],
    isIsolated: true,
  },
];
