import { parse } from "node:path";
import { readJUnit } from "../results/readers/junit.ts";
import type { Ecosystem } from "./ecosystem.ts";

// Wrappers such as ./mvnw pass by any shim. Both tools always write JUnit files, so the new ones are read.
const ifBuiltBy = (file: string, script: string): string => `for _ in ${file} */${file}; do ${script}; break; done`;
const newFiles = (runner: string, path: string): string =>
  `find . \\( -name node_modules -o -name .git \\) -prune -o -path '${path}/TEST-*.xml' -newer "$kit/began" -print | xml ${runner}`;

const GRADLE_FILE = "[bs]*.gradle*";
const GRADLE_HOME = `"\${GRADLE_USER_HOME:-$HOME/.gradle}"`;
const GRADLE_SCRIPT = `${GRADLE_HOME}/init.d/"\${kit##*/}".gradle`;
// Without this, Gradle skips tests that it takes to be up to date.
const GRADLE_SETTINGS = `gradle.taskGraph.whenReady { graph -> graph.allTasks.findAll { it instanceof Test }.each {
  it.outputs.upToDateWhen { false }; it.outputs.cacheIf { false }
  if (new File('$kit/keep-going').exists()) { it.ignoreFailures = true; it.failFast = false }
} }`;

const CLASS_FILE = /\.(java|kt|groovy|scala)$/;
const classes = (files: string[]): string[] => files.map((file) => parse(file).name);

export const jvm: Ecosystem = {
  // Both tools fetch a test's libraries only when they run it.
  usual: [
    { markers: ["pom.xml"], init: "mvn -B -q test -Dmaven.test.failure.ignore", test: "mvn -B -o test" },
    { markers: ["gradlew"], init: "./gradlew test || ./gradlew testClasses", test: "./gradlew --offline test" },
    {
      markers: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
      init: "gradle test || gradle testClasses",
      test: "gradle --offline test",
    },
  ],
  tests: ["*{Test,Tests,IT}.{java,kt,groovy,scala}", "src/test/**/Test*.java"],
  lintSettings: ["checkstyle*.xml", "detekt.yml"],
  manifests: ["pom.xml", "*.gradle{,.kts}", "gradle.properties", "*.versions.toml", "*-wrapper.properties"],
  flags: /^(JAVA_(HOME|TOOL_OPTIONS)|MAVEN_(OPTS|ARGS)|GRADLE_OPTS)$/,
  mirrors: /^MVNW_REPOURL$/,
  homeFiles: [".m2/settings.xml", ".gradle/gradle.properties", ".gradle/init.gradle"],
  systemFiles: ["/etc/maven/settings.xml", "conf/settings.xml"],
  hosts: [
    ...["repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "dl.google.com", "repo.spring.io"],
    ...["services.gradle.org", "downloads.gradle.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
    ...["central.sonatype.com", "oss.sonatype.org", "repository.sonatype.org", "repository.apache.org"],
    ...["repo.scala-sbt.org", "repo.clojars.org", "jitpack.io", "api.foojay.io", "api.adoptium.net"],
  ],
  proxy: ({ hostname, port }) => ({
    JAVA_TOOL_OPTIONS: [
      ...["http", "https"].map((scheme) => `-D${scheme}.proxyHost=${hostname} -D${scheme}.proxyPort=${port}`),
      // Maven 3.9 and 4 heed those only when told to.
      "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
    ].join(" "),
  }),
  runners: [
    {
      name: "maven",
      environment: `[ ! -e "$kit/keep-going" ] || export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0"`,
      after: ifBuiltBy("pom.xm[l]", newFiles("maven", "*/*-reports")),
      read: readJUnit,
      forFiles: (files) => [
        "mvn",
        "-B",
        "-o",
        "test",
        `-Dtest=${classes(files)}`,
        "-Dsurefire.failIfNoSpecifiedTests=false",
      ],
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
      forFiles: (files) => [
        "bash",
        "-c",
        '[ -x gradlew ] && exec ./gradlew "$@"; exec gradle "$@"',
        "-",
        "--offline",
        "test",
        ...classes(files).flatMap((name) => ["--tests", name]),
      ],
      unnamedFiles: CLASS_FILE,
    },
  ],
};
