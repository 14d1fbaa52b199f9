daemon_files += files(
  'async_client.c',
  'client.c',
)
