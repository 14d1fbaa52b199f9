# Each file becomes a string in the program. Meson configures again when one of them changes.
agent_rows = []
foreach name : ['claude', 'codex', 'gemini', 'opencode']
  text = import('fs').read(name + '.yaml')
  text = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  agent_rows += '{"@0@", SLICE_INIT("@1@")},'.format(name, text)
endforeach

agent_files = files(
  'agent.c',
  'agent_load.c',
  'agent_settings.c',
  'toml_read.c',
  'toml_write.c',
)
agent_files += configure_file(
  input: 'builtin.c.in',
  output: 'builtin.c',
  configuration: {'rows': '\n\t'.join(agent_rows)},
)
