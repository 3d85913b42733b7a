import { readJUnit } from "../test-results/formats/junit.ts";
import type { TestRunner } from "./test-runner.ts";

// It has written JUnit since 3.21, and older ones pass over options that they do not know.
const CTEST = `if [[ ! " $* " =~ \\ (-N|--show-only.*|--version|--help.*|--output-junit|--build-and-test|-S)\\  ]]; then
  keeps_going && without '^--stop-on-failure$' "$@" && set -- "\${args[@]}"
  report ctest
  "$real" "$@" --output-junit "$xml"; status=$?
  [[ $status != 0 || -e $xml ]] || echo '<testsuite/>' >"$xml"
  finish $status '<failure|Unable to find executable'
fi`;

export const c: TestRunner[] = [
  {
    name: "ctest",
    shims: { ctest: CTEST },
    read: (xml) => readJUnit(xml, ({ name = "" }) => ({ name })),
    isIsolated: true,
  },
];
