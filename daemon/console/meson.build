daemon_files += files(
  'console.c',
  'follower.c',
  'gate.c',
  'latest.c',
  'routes.c',
)

# Meson configures again when one of these changes.
asset_rows = []
foreach name : [
  'api.js',
  'calls.js',
  'console.css',
  'dom.js',
  'findings.js',
  'held.js',
  'icon.svg',
  'index.html',
  'main.js',
  'map.js',
  'overview.js',
  'words.js',
]
  text = import('fs').read('page' / name)
  # Two question marks can begin a trigraph.
  foreach special : ['\\', '"', '?']
    text = text.replace(special, '\\' + special)
  endforeach
  asset_rows += '\t{SLICE_INIT("/' + name + '"), SLICE_INIT("' + text.replace('\n', '\\n') + '")},'
endforeach
console_assets = configure_file(
  input: 'assets.c.in',
  output: 'assets.c',
  configuration: {'rows': '\n'.join(asset_rows)},
)
daemon_files += console_assets
