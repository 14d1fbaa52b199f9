daemon_files += files(
  'client.c',
)
