/** The commands that a project mostly has when one of `markers` is at its root. */
export interface UsualCommands {
  markers: string[];
  init?: string;
  build?: string;
  test: string;
  /** Runs a script of package.json. Its `build` and `test` scripts are used where it has them. */
  run?: string;
}

/** What Coppice knows about one language and its tools, apart from its test runners. Globs match in any folder. */
export interface Ecosystem {
  /** The first entry that fits is taken. */
  usual: UsualCommands[];
  /** Files of test cases. */
  tests?: string[];
  /** Code that a runner loads beside the tests, which can decide their outcome as much as they do. */
  testSupport?: string[];
  /** Settings of the build and of test runners. */
  settings?: string[];
  /** Settings of linters and type checkers. */
  lintSettings?: string[];
  /** What set-up installs from, beside the lockfiles. */
  manifests?: string[];
  /** Each lockfile's manifest, and the command that brings it up to date while changing as little as it can. */
  lockfiles?: Record<string, { manifest: string; update: string }>;
  /** By file ending, the text of a test file that builds and then fails. */
  failingTest?: Record<string, string>;
  /** The user's variables that decide how code is built and tested. Every command gets them. */
  flags?: RegExp;
  /** The user's variables that say where packages come from. Set-up gets them. */
  mirrors?: RegExp;
  /** The user's settings files, relative to their home folder. They are copied without their credentials. */
  homeFiles?: string[];
  /** The same for the machine's own: absolute, or relative to a toolchain's folder. They are shown without credentials. */
  systemFiles?: string[];
  /** The usual registries, and where toolchains and prebuilt programs are downloaded. Set-up can reach them. */
  hosts?: string[];
  /** The variables that send its tools through a proxy, where `HTTP_PROXY` does not. */
  proxy?: (url: URL) => Record<string, string>;
}
