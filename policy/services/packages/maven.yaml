version: 1
summary: Maven Central
offer: {files: [pom.xml]}
read:
  - GET HEAD repo.maven.apache.org
  - GET HEAD repo1.maven.org
write:
  - POST central.sonatype.com/api/v1/publisher/upload
  - POST central.sonatype.com/api/v1/publisher/status
  - POST central.sonatype.com/api/v1/publisher/deployment/*
mirror:
  read: [GET HEAD /**]
  write: [PUT /**]
