daemon_files += files(
  'agent.c',
  'agent_banner.c',
  'agent_copy.c',
  'agent_copy_settings.c',
  'agent_files.c',
  'agent_login.c',
  'agent_offer.c',
  'agent_renewal.c',
  'agent_trial.c',
  'home_file.c',
)
