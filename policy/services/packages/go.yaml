version: 1
summary: Go's module proxy and checksum database
offer: {files: [go.mod]}
read:
  - GET HEAD proxy.golang.org
  - GET HEAD sum.golang.org
downloads:
  - storage.googleapis.com/proxy-golang-org-prod/**
mirror:
  variable: GOPROXY
  read: [GET HEAD /**]
