import type { Ecosystem } from "./ecosystem.ts";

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
};
