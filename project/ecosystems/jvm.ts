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
};
