version: 1
summary: the registries in your npm settings
offer: {files: [package.json], secrets: [NPM_TOKEN]}
mirror:
  from: npm
  # Yarn 1 reads npm's variable. YARN_REGISTRY must stay unset: Yarn 2 refuses to start with it.
  variable: [npm_config_registry, YARN_NPM_REGISTRY_SERVER]
  read:
    - GET HEAD /**
    - POST /-/npm/v1/security/advisories/bulk
    - POST /-/npm/v1/security/audits
    - POST /-/npm/v1/security/audits/quick
  write:
    - PUT /* # a scoped name is one segment, as in @scope%2fname
    - PUT /@*/*
    - PUT DELETE /-/package/**/dist-tags/*
  logins:
    - /-/user/**
    - /-/v1/login/**
    - /-/v1/done/**
    - /-/npm/v1/tokens/**
    - /-/npm/v1/oidc/**
secrets:
  NPM_TOKEN: &token
    shape: npm_<36 alphanumeric>
    aliases: [YARN_NPM_AUTH_TOKEN]
    from: npm
    files:
      variable: npm_config_globalconfig
      text: |
        //<mirror>/:_authToken=<placeholder>
  NODE_AUTH_TOKEN: *token
