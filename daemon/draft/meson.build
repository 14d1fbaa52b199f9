daemon_files += files(
  'apply.c',
  'bases.c',
  'changes.c',
  'commits.c',
  'draft.c',
  'draft_git.c',
  'history.c',
  'host_git.c',
  'layers.c',
  'start_point.c',
)
