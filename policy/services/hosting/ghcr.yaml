version: 1
summary: GitHub's container registry
read:
  - GET HEAD ghcr.io/v2/**
  - GET POST ghcr.io/token
downloads:
  - pkg-containers.githubusercontent.com
write:
  - POST PUT PATCH ghcr.io/v2/**
captures:
  token:
    from: [ghcr.io/token*/**]
    take: [json:/token, json:/access_token]
    to: [ghcr.io/v2/**]
  refresh_token:
    from: [ghcr.io/token*/**]
    take: [json:/refresh_token]
    to: [POST ghcr.io/token]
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
  GHCR_TOKEN:
    to: [ghcr.io/token, ghcr.io/v2/**]
    in: [header:Authorization, form:password, form:refresh_token]
    shape: ghp_<36 alphanumeric>
