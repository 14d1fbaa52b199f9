version: 1
summary: models and data sets on the Hugging Face Hub
read:
  - GET HEAD huggingface.co
  - GET HEAD hf.co
  - POST huggingface.co/api/*/*/paths-info/*
  - POST huggingface.co/api/*/*/*/paths-info/*
  - POST huggingface.co/*/git-upload-pack
  - POST huggingface.co/*/*/git-upload-pack
  - POST huggingface.co/datasets/*/*/git-upload-pack
  - POST huggingface.co/spaces/*/*/git-upload-pack
  - POST huggingface.co/*/info/lfs/objects/batch
  - POST huggingface.co/*/*/info/lfs/objects/batch
  - POST huggingface.co/datasets/*/*/info/lfs/objects/batch
  - POST huggingface.co/spaces/*/*/info/lfs/objects/batch
downloads:
  - cdn-lfs.hf.co
  - cdn-lfs-us-1.hf.co
  - cdn-lfs-eu-1.hf.co
  - "*.cdn.hf.co"
  - cas-bridge.xethub.hf.co
  - cas-server.xethub.hf.co
  - cas-server.xethub-eu.hf.co
  - transfer.xethub.hf.co
  - transfer.xethub-eu.hf.co
write:
  - POST huggingface.co/api/repos/create
  - POST huggingface.co/api/validate-yaml
  - POST huggingface.co/api/complete_multipart
  - POST huggingface.co/api/**/preupload/*
  - POST huggingface.co/api/**/commit/*
  - POST huggingface.co/**/git-receive-pack
  - POST huggingface.co/**/info/lfs/**
  - PUT hf-hub-lfs-us-east-1.s3-accelerate.amazonaws.com
  - POST cas-server.xethub.hf.co
  - POST cas-server.xethub-eu.hf.co
write_only:
  - huggingface.co/api/**/xet-write-token/**
  - hf.co/api/**/xet-write-token/**
  # A revision may have any name, such as one that ends a rule for reading.
  - POST huggingface.co/api/**/commit/**
  - POST huggingface.co/api/**/branch/**
  - POST huggingface.co/api/**/tag/**
  - POST huggingface.co/api/**/super-squash/**
logins:
  - huggingface.co/login/**
  - huggingface.co/oauth/**
  - huggingface.co/settings/tokens/**
  - huggingface.co/api/**/jwt
  - hf.co/login/**
  - hf.co/oauth/**
  - hf.co/settings/tokens/**
  - hf.co/api/**/jwt
captures:
  xet_token:
    from:
      - huggingface.co/api/**/xet-read-token/**
      - huggingface.co/api/**/xet-write-token/**
      - hf.co/api/**/xet-read-token/**
      - hf.co/api/**/xet-write-token/**
    take: [json:/accessToken, header:X-Xet-Access-Token]
    to: [cas-server.xethub.hf.co, cas-server.xethub-eu.hf.co]
mirror:
  variable: HF_ENDPOINT
  read: [GET HEAD /**, POST /api/*/*/paths-info/*, POST /api/*/*/*/paths-info/*]
  write: [POST /api/repos/create, POST /api/**/preupload/*, POST /api/**/commit/*]
  write_only:
    - /api/**/xet-write-token/**
    - POST /api/**/commit/**
    - POST /api/**/branch/**
    - POST /api/**/tag/**
    - POST /api/**/super-squash/**
  logins: [/login/**, /oauth/**, /settings/tokens/**, /api/**/jwt]
secrets:
  HF_TOKEN: &token
    to: [huggingface.co, hf.co]
    shape: hf_<34 letters>
  HUGGING_FACE_HUB_TOKEN: *token
