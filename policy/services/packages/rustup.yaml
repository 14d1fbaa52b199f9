version: 1
summary: Rust's toolchains, and rustup itself
offer: {files: ["rust-toolchain*"]}
read:
  - GET HEAD static.rust-lang.org/dist/**
  - GET HEAD static.rust-lang.org/rustup/**
  - GET HEAD sh.rustup.rs
mirror:
  variable: RUSTUP_DIST_SERVER
  read: [GET HEAD /**]
