# Each file becomes a string in the program. Meson configures again when one of them changes.
builtin_rows = []
foreach path : [
  'hosting/aws',
  'hosting/dockerhub',
  'hosting/ghcr',
  'hosting/github',
  'hosting/gitlab',
  'hosting/huggingface',
  'models/anthropic',
  'models/azure-openai',
  'models/bedrock',
  'models/copilot',
  'models/gemini',
  'models/openai',
  'models/openrouter',
  'models/vertex',
  'packages/alpine',
  'packages/conda',
  'packages/crates',
  'packages/debian',
  'packages/go',
  'packages/gradle',
  'packages/maven',
  'packages/node',
  'packages/npm',
  'packages/nuget',
  'packages/pypi',
  'packages/rubygems',
  'packages/rustup',
  'packages/ubuntu',
]
  text = import('fs').read(path + '.yaml')
  text = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  builtin_rows += '{"@0@", SLICE_INIT("@1@")},'.format(path.split('/')[-1], text)
endforeach

builtin_services = configure_file(
  input: 'builtin.c.in',
  output: 'builtin.c',
  configuration: {'rows': '\n\t'.join(builtin_rows)},
)
