version: 1
summary: Ubuntu's package archives, and the mirrors in your apt sources
read:
  - GET HEAD archive.ubuntu.com
  - GET HEAD http://archive.ubuntu.com
  - GET HEAD azure.archive.ubuntu.com
  - GET HEAD http://azure.archive.ubuntu.com
  - GET HEAD security.ubuntu.com
  - GET HEAD http://security.ubuntu.com
  - GET HEAD ports.ubuntu.com
  - GET HEAD http://ports.ubuntu.com
mirror:
  from: apt
  http: true
  read: [GET HEAD /**]
