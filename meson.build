project(
  'keymoat',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'
old_gcc = cc.get_id() == 'gcc' and cc.version().version_compare('< 12')
if old_gcc
  warning(
    'gcc @0@ lacks some hardening options, and is not tested.'.format(cc.version()),
    'Install gcc 12 or later, remove this build folder, and name the compiler in CC.',
  )
endif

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
  fortify = '-D_FORTIFY_SOURCE=@0@'.format(old_gcc ? 2 : 3)
  add_project_arguments('-U_FORTIFY_SOURCE', fortify, language: 'c')
endif
# Sanitizers and coverage write their reports from inside confined processes.
if sanitized or get_option('b_coverage')
  add_project_arguments('-DKEYMOAT_INSTRUMENTED', language: 'c')
endif

root = include_directories('.')
libexec = get_option('libexecdir') / 'keymoat'

needed = {
  'not_found_message': 'A library is missing or too old; the error below names it. Build on '
  + 'Debian 12 or later, or install a newer copy and put its pkgconfig folder in PKG_CONFIG_PATH. '
  + 'See "What it needs" in docs/guides/install.md.',
}
brotli = dependency('libbrotlidec', kwargs: needed)
cares = dependency('libcares', version: '>= 1.18', kwargs: needed)
curl = dependency('libcurl', version: '>= 7.81', kwargs: needed)
idn2 = dependency('libidn2', kwargs: needed)
jansson = dependency('jansson', kwargs: needed)
libevent = dependency('libevent_core', version: '>= 2.1.12', kwargs: needed)
mnl = dependency('libmnl', kwargs: needed)
nftnl = dependency('libnftnl', kwargs: needed)
nghttp2 = dependency('libnghttp2', version: '>= 1.47', kwargs: needed)
openssl = dependency('openssl', version: '>= 3.0', kwargs: needed)
psl = dependency('libpsl', kwargs: needed)
seccomp = dependency('libseccomp', version: '>= 2.5', kwargs: needed)
yaml = dependency('yaml-0.1', kwargs: needed)
zlib = dependency('zlib', kwargs: needed)
zstd = dependency('libzstd', version: '>= 1.4', kwargs: needed)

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
foreach part : [daemon, broker, certs, policy, base]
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
