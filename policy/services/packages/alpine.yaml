version: 1
summary: Alpine's packages
read:
  - GET HEAD dl-cdn.alpinelinux.org
  - GET HEAD http://dl-cdn.alpinelinux.org
mirror:
  http: true
  read: [GET HEAD /**]
