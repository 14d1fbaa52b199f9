project(
  'keymoat',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DOPENSSL_API_COMPAT=30000',
  '-DOPENSSL_NO_DEPRECATED',
  '-DCARES_NO_DEPRECATED',
  '-DKEYMOAT_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fcf-protection=full',
    '-fno-delete-null-pointer-checks',
    '-fstack-clash-protection',
    '-fstack-protector-strong',
    '-ftrivial-auto-var-init=zero',
    '-mbranch-protection=standard',
  ),
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')

if sanitized
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
elif get_option('optimization') not in ['0', 'plain']
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif
# Sanitizers and coverage write their reports from inside confined processes.
if sanitized or get_option('b_coverage')
  add_project_arguments('-DKEYMOAT_INSTRUMENTED', language: 'c')
endif

root = include_directories('.')
libexec = get_option('libexecdir') / 'keymoat'

brotli = dependency('libbrotlidec')
cares = dependency('libcares', version: '>= 1.18')
curl = dependency('libcurl', version: '>= 7.81')
idn2 = dependency('libidn2')
jansson = dependency('jansson')
libevent = dependency('libevent_core', version: '>= 2.1.12')
mnl = dependency('libmnl')
nftnl = dependency('libnftnl')
nghttp2 = dependency('libnghttp2', version: '>= 1.47')
openssl = dependency('openssl', version: '>= 3.0')
psl = dependency('libpsl')
seccomp = dependency('libseccomp', version: '>= 2.5')
yaml = dependency('yaml-0.1')
zlib = dependency('zlib')
zstd = dependency('libzstd', version: '>= 1.4')

# Debian backports this limit, so the version does not tell.
if cc.has_function('nghttp2_option_set_max_continuations', dependencies: nghttp2)
  add_project_arguments('-DHAVE_NGHTTP2_CONTINUATION_LIMIT', language: 'c')
endif

subdir('base')
subdir('policy')
subdir('certs')
subdir('broker')
subdir('daemon')

fetch = executable(
  'keymoat-fetch',
  fetch_files,
  dependencies: [broker, curl],
  install: true,
  install_dir: libexec,
)
# Linked whole, or the linker could take one of two symbols of the same name and say nothing.
parts = []
foreach part : [
  cli, console, keeper, sandbox, worker, common, io, wire, review, audit,
  broker, certs, policy, base,
]
  parts += part.as_link_whole()
endforeach
# Nothing of `fetch` is linked, but whoever builds the one needs the other.
keymoat = executable(
  'keymoat',
  'daemon/main.c',
  dependencies: parts,
  link_depends: fetch,
  install: true,
)
if meson.can_run_host_binaries()
  custom_target(
    'man pages',
    output: 'man1',
    command: [keymoat, 'help', '--man', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
install_data('docs/keymoat.schema.json', 'docs/openapi.yaml')
install_subdir('docs', strip_directory: true, install_dir: get_option('datadir') / 'doc/keymoat')
subdir('contrib')

check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('tests/unit')
  subdir('tests/fuzz')
endif
