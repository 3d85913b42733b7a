import { readProve } from "../results/readers/prove.ts";
import type { Ecosystem } from "./ecosystem.ts";

const PROVE = `if [[ ! " $* " =~ \\ (-V|--version|-h|--help|-D|--dry)\\  ]]; then
  report prove
  PERL_TEST_HARNESS_DUMP_TAP=$kit/$$ copying "$out" "$real" "$@"; status=$?
  (cd "$kit/$$" && find . -type f -exec awk 'BEGIN { print "\\n#file " ARGV[1] } 1' {} \\;) >>"$out" 2>/dev/null
  rm -rf "$kit/$$"
  finish $status '^Test Summary Report'
fi`;

export const perl: Ecosystem = {
  usual: [{ markers: ["Makefile.PL", "Build.PL", "cpanfile", "dist.ini"], test: "prove -lr t" }],
  tests: ["*.t"],
  testSupport: ["{t,xt}/**/*.{pm,pl}"],
  settings: [".proverc"],
  lintSettings: [".perlcriticrc"],
  manifests: ["cpanfile"],
  failingTest: { "{t,pl}": 'die "This test was made to fail.";' },
  mirrors: /^PERL_CPANM_OPT$/,
  hosts: ["www.cpan.org", "cpan.metacpan.org", "fastapi.metacpan.org", "cpanmetadb.plackperl.org"],
  runners: [
    {
      name: "prove",
      shims: { prove: PROVE },
      read: readProve,
      forFiles: (files) => ["prove", "-l", ...files],
      isIsolated: true,
    },
  ],
};
