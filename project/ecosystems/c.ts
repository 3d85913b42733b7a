import { readJUnit } from "../results/readers/junit.ts";
import type { Ecosystem } from "./ecosystem.ts";

// It has written JUnit since 3.21, and older ones pass over options that they do not know.
const CTEST = `if [[ ! " $* " =~ \\ (-N|--show-only.*|--version|--help.*|--output-junit|--build-and-test|-S)\\  ]]; then
  keeps_going && without '^--stop-on-failure$' "$@" && set -- "\${args[@]}"
  report ctest
  "$real" "$@" --output-junit "$xml"; status=$?
  [[ $status != 0 || -e $xml ]] || echo '<testsuite/>' >"$xml"
  finish $status '<failure|Unable to find executable'
fi`;

export const c: Ecosystem = {
  usual: [
    {
      markers: ["CMakeLists.txt"],
      build: "cmake -S . -B build && cmake --build build",
      test: "ctest --test-dir build --output-on-failure",
    },
  ],
  tests: ["{test,tests}/*.{c,cc,cpp,cxx}"],
  settings: ["{CMakeLists.txt,CMakePresets.json,*.cmake,meson.build}", "{GNUmakefile,makefile,Makefile,*.mk}"],
  lintSettings: [".clang-{tidy,format}"],
  failingTest: { "{c,cc,cpp,cxx}": "int main(void) { return 1; }" },
  flags:
    /^(CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH|CMAKE_(GENERATOR|BUILD_TYPE|PREFIX_PATH)|SDKROOT|DEVELOPER_DIR)$/,
  runners: [
    {
      name: "ctest",
      shims: { ctest: CTEST },
      read: (xml) => readJUnit(xml, ({ name = "" }) => ({ name })),
      isIsolated: true,
    },
  ],
};
