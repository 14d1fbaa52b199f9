version: 1
summary: Docker Hub's images
read:
  - GET HEAD registry-1.docker.io/v2/**
  - GET HEAD index.docker.io/v2/**
  - GET POST auth.docker.io/token
downloads:
  - production.cloudflare.docker.com
  - production.cloudfront.docker.com
  - docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com
write:
  - POST PUT PATCH registry-1.docker.io/v2/**
  - POST PUT PATCH index.docker.io/v2/**
captures:
  token:
    from: [auth.docker.io/token*/**]
    take: [json:/token, json:/access_token]
    to: [registry-1.docker.io/v2/**, index.docker.io/v2/**]
  refresh_token:
    from: [auth.docker.io/token*/**]
    take: [json:/refresh_token]
    to: [POST auth.docker.io/token]
    in: [form:refresh_token]
mirror:
  read: [GET HEAD /v2/**, GET POST /token, POST /v2/token, GET POST /service/token]
  write: [POST PUT PATCH /v2/**]
  captures:
    token:
      from: &routes [/token*/**, /v2/token, /v2/auth, /service/token*/**, /jwt/auth*/**, /oauth2/**]
      take: [json:/token, json:/access_token]
      to: [/v2/**]
    refresh_token:
      from: *routes
      take: [json:/refresh_token]
      to: [POST /token, POST /v2/token, POST /service/token]
      in: [form:refresh_token]
secrets:
  DOCKERHUB_TOKEN:
    to: [auth.docker.io/token, registry-1.docker.io/v2/**, index.docker.io/v2/**]
    in: [header:Authorization, form:password, form:refresh_token]
    shape: dckr_pat_<27 base64url>
