daemon_files += files(
  'approval_request.c',
  'child.c',
  'confine.c',
  'libraries.c',
  'messages.c',
  'snapshot.c',
)
