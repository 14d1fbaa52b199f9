daemon_files += files(
  'bridge.c',
  'client.c',
  'exchange.c',
  'lines.c',
  'tool_session.c',
)
