version: 1
summary: the mirrors in your apt sources
mirror:
  from: apt
  http: true
  read: [GET HEAD /**]
