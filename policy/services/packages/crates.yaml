version: 1
summary: Rust's crates.io
offer: {files: [Cargo.toml]}
read:
  - GET HEAD index.crates.io
  - GET HEAD crates.io/api/v1/crates/**
downloads:
  - static.crates.io
write:
  - PUT crates.io/api/v1/crates/new
  - DELETE crates.io/api/v1/crates/*/*/yank
  - PUT crates.io/api/v1/crates/*/*/unyank
logins:
  - crates.io/api/private/session/**
  - crates.io/api/v1/me/tokens/**
  - crates.io/api/v1/trusted_publishing/tokens/**
mirror:
  read: [GET HEAD /**]
  write:
    - PUT /api/v1/crates/new
    - DELETE /api/v1/crates/*/*/yank
    - PUT /api/v1/crates/*/*/unyank
  logins: [/api/private/session/**, /api/v1/me/tokens/**]
secrets:
  CARGO_REGISTRY_TOKEN:
    to: [crates.io]
    shape: cio<32 alphanumeric>
