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
  homeFiles: [".tool-versions", ".gemrc"],
  systemFiles: ["/etc/gitconfig", "/etc/environment", "/etc/gemrc"],
  hosts: [
    // Every ecosystem takes some sources and prebuilt programs from GitHub.
    ...["github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"],
    ...["rubygems.org", "index.rubygems.org", "repo.packagist.org", "packagist.org", "api.nuget.org"],
    ...["repo.hex.pm", "builds.hex.pm", "pub.dev", "hackage.haskell.org", "center2.conan.io"],
  ],
};
