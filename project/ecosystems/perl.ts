import type { Ecosystem } from "./ecosystem.ts";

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
};
