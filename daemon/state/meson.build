daemon_files += files(
  'budget.c',
  'counters.c',
  'grant_table.c',
  'period_counter.c',
  'project_file.c',
  'project_store.c',
  'recent_refusals.c',
  'sandbox_spec_json.c',
  'sandbox_store.c',
  'writable_paths.c',
)
