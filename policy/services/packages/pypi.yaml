version: 1
summary: the Python Package Index
offer: {files: [pyproject.toml, "requirements*.txt", setup.py, Pipfile]}
read:
  - GET HEAD pypi.org
downloads:
  - files.pythonhosted.org
write:
  - POST upload.pypi.org/legacy/
  - POST upload.pypi.org/legacy
logins:
  - pypi.org/_/oidc/**
  - upload.pypi.org/_/oidc/**
  - pypi.org/account/**
  - pypi.org/manage/**
mirror:
  read: [GET HEAD /**]
  write: [POST /, POST /legacy/, POST /legacy]
  logins: [/_/oidc/**, /+login]
secrets:
  TWINE_PASSWORD: &token
    to: [upload.pypi.org]
    shape: pypi-AgEIcHlwaS5vcmc<159 base64url>
  UV_PUBLISH_TOKEN: *token
