version: 1
summary: RubyGems.org
offer: {files: [Gemfile, "*.gemspec"]}
read:
  - GET HEAD rubygems.org
  - GET HEAD index.rubygems.org
  - GET HEAD api.rubygems.org
write:
  - POST rubygems.org/api/v1/gems
  - DELETE rubygems.org/api/v1/gems/yank
logins:
  - rubygems.org/api/v1/api_key*/**
  - rubygems.org/api/v1/oidc/**
  - "*.rubygems.org/api/v1/api_key*/**"
  - "*.rubygems.org/api/v1/oidc/**"
mirror:
  read: [GET HEAD /**]
  write: [POST /api/v1/gems, DELETE /api/v1/gems/yank]
  logins: [/api/v1/api_key*/**, /api/v1/oidc/**]
secrets:
  GEM_HOST_API_KEY:
    to: [rubygems.org]
    shape: rubygems_<48 hex>
