import { parse } from "node:path";
import { readJUnit } from "../test-results/formats/junit.ts";
import type { TestRunner } from "./test-runner.ts";

// Wrappers such as ./mvnw pass by any shim. Both tools always write JUnit files, so the new ones are read.
const ifBuiltBy = (file: string, script: string): string => `for _ in ${file} */${file}; do ${script}; break; done`;
const newFiles = (runner: string, path: string): string =>
  `find . \\( -name node_modules -o -name .git \\) -prune -o -path '${path}/TEST-*.xml' -newer "$collector/began" -print | xml ${runner}`;

const GRADLE_FILE = "[bs]*.gradle*";
const GRADLE_HOME = `"\${GRADLE_USER_HOME:-$HOME/.gradle}"`;
const GRADLE_SCRIPT = `${GRADLE_HOME}/init.d/"\${collector##*/}".gradle`;
// Without this, Gradle skips tests that it takes to be up to date.
const GRADLE_SETTINGS = `gradle.taskGraph.whenReady { graph -> graph.allTasks.findAll { it instanceof Test }.each {
  it.outputs.upToDateWhen { false }; it.outputs.cacheIf { false }
  if (new File('$collector/keep-going').exists()) { it.ignoreFailures = true; it.failFast = false }
} }`;

const MAVEN_TEST = ["mvn", "-B", "-o", "test"];
const GRADLE = ["bash", "-c", '[ -x gradlew ] && exec ./gradlew "$@"; exec gradle "$@"', "-"];
const CLASS_FILE = /\.(java|kt|groovy|scala)$/;
const classes = (files: string[]): string[] => files.map((file) => parse(file).name);

export const jvm: TestRunner[] = [
  {
    name: "maven",
    environment: `[ ! -e "$collector/keep-going" ] || export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0"`,
    after: ifBuiltBy("pom.xm[l]", newFiles("maven", "*/*-reports")),
    read: readJUnit,
    forFiles: (files) => [...MAVEN_TEST, `-Dtest=${classes(files)}`, "-Dsurefire.failIfNoSpecifiedTests=false"],
    unnamedFiles: CLASS_FILE,
  },
  {
    name: "gradle",
    before: ifBuiltBy(GRADLE_FILE, `mkdir -p ${GRADLE_HOME}/init.d; echo "${GRADLE_SETTINGS}" >${GRADLE_SCRIPT}`),
    after: ifBuiltBy(
      GRADLE_FILE,
      `rm -f ${GRADLE_SCRIPT}; rmdir ${GRADLE_HOME}{/init.d,}; ${newFiles("gradle", "*/test-results/*")}`,
    ),
    read: readJUnit,
    forFiles: (files) => [...GRADLE, "--offline", "test", ...classes(files).flatMap((name) => ["--tests", name])],
    unnamedFiles: CLASS_FILE,
  },
];
