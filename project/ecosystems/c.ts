import type { Ecosystem } from "./ecosystem.ts";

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
};
