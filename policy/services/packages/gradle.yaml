version: 1
summary: Gradle's distributions and plugins, and Maven Central
offer: {files: ["build.gradle*", "settings.gradle*"]}
read:
  - GET HEAD services.gradle.org
  - GET HEAD plugins.gradle.org/m2/**
  # The plugin portal redirects here for what it does not hold itself.
  - GET HEAD repo.maven.apache.org
  - GET HEAD repo1.maven.org
downloads:
  - plugins-artifacts.gradle.org
  - downloads.gradle.org
  # The wrapper is redirected to a release on GitHub, and from there to its storage.
  - github.com/gradle/gradle-distributions/releases/download/**
  - release-assets.githubusercontent.com
  - objects.githubusercontent.com
mirror:
  read: [GET HEAD /**]
  write: [PUT /**]
