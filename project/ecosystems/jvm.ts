import type { Ecosystem } from "./ecosystem.ts";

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
};
