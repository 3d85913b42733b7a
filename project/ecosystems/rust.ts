import { basename } from "node:path";
import { readCargo, unbuiltCrates } from "../results/readers/cargo.ts";
import { readJUnit } from "../results/readers/junit.ts";
import type { Ecosystem } from "./ecosystem.ts";

// Quiet runs print dots in place of names.
const CARGO = `first=(); while [[ $1 == [+-]* && $1 != --version ]]; do first+=("$1"); shift; done
if [[ ($1 == test || $1 == t) && ! " $* " =~ \\ (--no-run|--list|--help|-h|--message-format.*)\\  ]]; then
  without '^(-q|--quiet|--format=terse)$' "\${first[@]}" test $(keeps_going && [[ $* != *--no-fail-fast* ]] && echo --no-fail-fast) "\${@:2}"
  report 'cargo test'
  CARGO_TERM_QUIET=false copying "$out" "$real" "\${args[@]}"
  finish $? '^error: [0-9]+ targets? failed'
elif [[ $1 == nextest && ($2 == run || $2 == r) ]]; then
  keeps_going && without '^--((no-)?fail-fast|nff|ff|max-fail=.*)$' "\${@:3}" && set -- nextest run --no-fail-fast "\${args[@]}"
  report nextest
  printf '[profile.default.junit]\\npath = "%s"\\n' "$xml" >"$xml.toml"
  copying "$xml.log" "$real" "\${first[@]}" nextest run --tool-config-file "coppice:$xml.toml" "\${@:3}"; status=$?
  [ -e "$xml" ] || mv "$xml.log" "$xml"
  finish $status '<(failure|error)'
fi
set -- "\${first[@]}" "$@"`;

const targets = (files: string[]): string[] => files.flatMap((file) => ["--test", basename(file, ".rs")]);
const INTEGRATION_TEST = /(^|\/)tests\/[^/]+\.rs$/;

export const rust: Ecosystem = {
  usual: [{ markers: ["Cargo.toml"], init: "cargo fetch", test: "cargo test --workspace" }],
  tests: ["tests/*.rs"],
  settings: [".cargo/config{,.toml}", ".config/nextest.toml"],
  lintSettings: ["{,.}{clippy,rustfmt}.toml"],
  manifests: ["Cargo.toml"],
  lockfiles: { "Cargo.lock": { manifest: "Cargo.toml", update: "cargo update --workspace" } },
  failingTest: { rs: "#[test] fn made_to_fail() { panic!() }" },
  flags: /^(RUST(DOC)?FLAGS|RUSTUP_(TOOLCHAIN|AUTO_INSTALL)|RUST_(MIN_STACK|TEST_THREADS))$/,
  mirrors: /^(RUSTUP_(DIST_SERVER|UPDATE_ROOT)|CARGO_(REGISTRIES_\w+_(INDEX|PROTOCOL)|NET_\w+))$/,
  homeFiles: [".cargo/config.toml"],
  hosts: ["crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"],
  runners: [
    {
      name: "cargo test",
      shims: { cargo: CARGO },
      read: readCargo,
      forFiles: (files) => ["cargo", "test", "--workspace", ...targets(files)],
      unnamedFiles: INTEGRATION_TEST,
    },
    {
      name: "nextest",
      read: (text) => (text.startsWith("<?xml") ? readJUnit(text) : unbuiltCrates(text)),
      forFiles: (files) => ["cargo", "nextest", "run", "--workspace", ...targets(files)],
      unnamedFiles: INTEGRATION_TEST,
      isIsolated: true,
    },
  ],
};
