daemon_files += files(
  'approval_request.c',
  'confine.c',
  'libraries.c',
  'messages.c',
  'snapshot.c',
  'tool_channels.c',
)
