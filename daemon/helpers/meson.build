daemon_files += files(
  'child.c',
  'metrics_server.c',
  'netns_binder.c',
  'sweeper.c',
  'syncer.c',
)

# keymoat-fetch is a program of its own.
fetch_files = files(
  'fetch/command.c',
  'fetch/github.c',
  'fetch/google.c',
  'fetch/http.c',
  'fetch/jwt.c',
  'fetch/main.c',
  'fetch/oauth.c',
  'fetch/refresh_token.c',
  'fetch/result.c',
  'fetch/vault.c',
)
