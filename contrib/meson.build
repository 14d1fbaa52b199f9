# What is installed beside the programs.
data = get_option('datadir')
paths = {'bindir': get_option('prefix') / get_option('bindir')}

install_data('keymoat.apparmor')

# make-man-page runs lowdown. Looking for it here reports its absence before anything is compiled.
find_program('lowdown', native: true)
custom_target(
  input: '../docs/reference/configuration.md',
  output: 'keymoat.yaml.5',
  command: [find_program('make-man-page'), '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man5',
)

# Not among the hooks that engines read by default: an operator chooses it with --hooks-dir.
configure_file(
  input: 'oci-hook.json.in',
  output: 'oci-hook.json',
  configuration: paths,
  install_dir: data / 'keymoat/hooks.d',
)

configure_file(
  input: 'systemd/keymoat.service.in',
  output: 'keymoat.service',
  configuration: paths,
  install_dir: 'lib/systemd/system',
)
install_data('systemd/keymoat.sysusers', rename: 'keymoat.conf', install_dir: 'lib/sysusers.d')

install_data(
  'completions/keymoat.bash',
  rename: 'keymoat',
  install_dir: data / 'bash-completion/completions',
)
install_data('completions/keymoat.fish', install_dir: data / 'fish/vendor_completions.d')
install_data(
  'completions/keymoat.zsh',
  rename: '_keymoat',
  install_dir: data / 'zsh/site-functions',
)
