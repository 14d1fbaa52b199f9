version: 1
summary: Node's releases, and the headers that node-gyp builds with
offer: {files: [.nvmrc, .node-version, binding.gyp]}
read:
  - GET HEAD nodejs.org/dist/**
  - GET HEAD nodejs.org/download/**
  # Among them are the builds for musl.
  - GET HEAD unofficial-builds.nodejs.org/download/**
mirror:
  # For node-gyp, nvm, fnm and n.
  variable: [NODEJS_ORG_MIRROR, NVM_NODEJS_ORG_MIRROR, FNM_NODE_DIST_MIRROR, N_NODE_MIRROR]
  read: [GET HEAD /**]
