# Each file becomes a string in the program. Meson configures again when one of them changes.
builtin_rows = []
foreach name : [
  'alpine',
  'anthropic',
  'aws',
  'azure-openai',
  'bedrock',
  'copilot',
  'conda',
  'crates',
  'debian',
  'dockerhub',
  'gemini',
  'ghcr',
  'github',
  'gitlab',
  'go',
  'gradle',
  'huggingface',
  'maven',
  'node',
  'npm',
  'nuget',
  'openai',
  'openrouter',
  'pypi',
  'rubygems',
  'rustup',
  'ubuntu',
  'vertex',
]
  text = import('fs').read(name + '.yaml')
  text = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  builtin_rows += '{"@0@", SLICE_INIT("@1@")},'.format(name, text)
endforeach

builtin_services = configure_file(
  input: 'builtin.c.in',
  output: 'builtin.c',
  configuration: {'rows': '\n\t'.join(builtin_rows)},
)
