import type { Ecosystem } from "./ecosystem.ts";

/** Shell scripts, and languages whose runners are judged by JUnit files, TAP or exit status. */
export const other: Ecosystem = {
  usual: [],
  tests: ["*.bats", "*{Test,Tests}.{cs,php,swift}"],
  settings: ["{justfile,Justfile,Taskfile.yml,Rakefile,.rspec,phpunit.xml*}"],
  manifests: ["{Gemfile,*.gemspec,composer.json,*.csproj,mix.exs,mix.lock}"],
  lockfiles: {
    "Gemfile.lock": { manifest: "Gemfile", update: "bundle lock" },
    "composer.lock": {
      manifest: "composer.json",
      update: "composer update --minimal-changes --no-install --no-scripts",
    },
  },
  failingTest: { "{sh,bash}": "exit 1", rb: 'raise "This test was made to fail."' },
  homeFiles: [".tool-versions"],
};
