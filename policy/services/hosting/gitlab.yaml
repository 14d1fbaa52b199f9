version: 1
summary: GitLab's repositories, REST API and container registry
offer: {secrets: [GITLAB_TOKEN, GITLAB_ACCESS_TOKEN]}
read:
  - GET HEAD gitlab.com
  - POST gitlab.com/**/git-upload-pack
  - POST gitlab.com/**/info/lfs/objects/batch
  - GET HEAD registry.gitlab.com/v2/**
  - GET POST gitlab.com/jwt/auth*
downloads:
  - cdn.registry.gitlab-static.net
  - cdn.artifacts.gitlab-static.net
  - storage.googleapis.com/gitlab-gprd-artifacts/**
  - storage.googleapis.com/gitlab-gprd-package-repo/**
write:
  - POST gitlab.com/**/git-receive-pack
  - POST gitlab.com/**/info/lfs/locks/**
  - PUT gitlab.com/**/gitlab-lfs/objects/**
  - POST PUT PATCH DELETE gitlab.com/api/v4/projects/**
  - POST PUT PATCH registry.gitlab.com/v2/**
# With a ** in front, a rule for git would also fit a route that ends in a file's name.
write_only:
  - POST gitlab.com/api/**
  - POST gitlab.com/**/-/**
except:
  - gitlab.com/api/graphql*/**
# A route also answers with .json after its name.
logins:
  - gitlab.com/oauth/**
  - gitlab.com/users/sign_in/**
  - gitlab.com/users/auth/**
  - POST gitlab.com/api/v4/**/*_tokens*/**
  - POST gitlab.com/api/v4/**/deploy_keys*/**
  - POST gitlab.com/api/v4/**/runners*/**
  - POST gitlab.com/api/v4/**/cluster_agents*/**
  - POST gitlab.com/api/v4/user/keys*
  - gitlab.com/api/v4/projects/*/triggers*/**
captures:
  token:
    from: [gitlab.com/jwt/auth*/**]
    take: [json:/token, json:/access_token]
    to: [registry.gitlab.com/v2/**]
  refresh_token:
    from: [gitlab.com/jwt/auth*/**]
    take: [json:/refresh_token]
    to: [POST gitlab.com/jwt/auth]
    in: [form:refresh_token]
  lfs:
    from: [POST gitlab.com/**/info/lfs/objects/batch*/**]
    take: [json:/objects/*/actions/*/header/Authorization]
    optional: true
    to: [gitlab.com/**/gitlab-lfs/objects/**]
secrets:
  GITLAB_TOKEN: &token
    to: [gitlab.com, registry.gitlab.com/v2/**]
    in: [header:Private-Token, header:Authorization, header:Job-Token, header:Deploy-Token,
         query:private_token, query:access_token, query:job_token, query:feed_token,
         form:private_token, form:access_token, form:job_token]
    shape: glpat-<20 base64url>
    files:
      variable: GIT_CONFIG_SYSTEM
      text: |
        [include]
          path = /etc/gitconfig
        [credential "https://gitlab.com"]
          helper =
          helper = "!echo username=oauth2; echo password=<placeholder>; :"
  GITLAB_ACCESS_TOKEN: *token
