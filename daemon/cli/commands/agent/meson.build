daemon_files += files(
  'agent.c',
  'agent_banner.c',
  'agent_login.c',
  'agent_offer.c',
  'agent_renewal.c',
  'agent_trial.c',
  'host_command.c',
)
