import { readTapOfFiles } from "../../test-results/formats/tap.ts";
import type { TestRunner } from "../test-runner.ts";

const PROBE = `[[ $NODE_OPTIONS == *"$collector/probe.cjs"* ]] || export NODE_OPTIONS="$NODE_OPTIONS --require \\"$collector/probe.cjs\\""`;
// Under its permission model, Node would refuse to load the probe.
const NODE = `${PROBE}
[[ " $* " != *-permission\\ * ]] || NODE_OPTIONS=\${NODE_OPTIONS//" --require \\"$collector/probe.cjs\\""}`;

// A task runner's cache would replay a run, and a package script's pipe would hide a failure.
const TASKS = `export TURBO_FORCE=true NX_SKIP_NX_CACHE=true NX_DAEMON=false
[ -n "$npm_config_script_shell" ] || grep -qsi '^script-\\?shell' .npmrc ~/.npmrc pnpm-workspace.yaml ||
  export {,p}npm_config_script_shell="$collector/bin/bash-pipefail"`;

const withFiles =
  (...words: string[]) =>
  (files: string[], argv: string[]): string[] => [...argv, ...words, ...files];

const configOf = (name: string): string[] => [`${name}[.-]{config,conf,workspace}*`];

/** Each has a probe in ./probes, which is listed in ./probes/index.ts. */
export const node: TestRunner[] = [
  {
    name: "node:test",
    // These serve every runner on Node.
    shims: { node: NODE },
    environment: `${PROBE}; ${TASKS}`,
    forFiles: withFiles("--test"),
    isIsolated: true,
  },
  { name: "vitest", settings: configOf("vitest"), forFiles: withFiles("run"), isIsolated: true },
  {
    name: "jest",
    settings: configOf("jest"),
    forFiles: withFiles("--coverage=false", "--runTestsByPath"),
    isIsolated: true,
  },
  { name: "mocha", settings: [".mocharc*"], forFiles: withFiles("--exit") },
  { name: "ava", settings: configOf("ava"), forFiles: withFiles(), isIsolated: true },
  { name: "playwright", settings: configOf("playwright"), forFiles: withFiles("test") },
  { name: "tape" },
  {
    name: "node-tap",
    settings: [".taprc*"],
    read: readTapOfFiles,
    forFiles: withFiles("npx", "--no", "--", "tap", "--allow-incomplete-coverage", "--allow-empty-coverage"),
    isIsolated: true,
  },
];
