daemon_files = []
subdir('api')
subdir('audit')
subdir('cli')
subdir('console')
subdir('draft')
subdir('helpers')
subdir('httpd')
subdir('inspect')
subdir('io')
subdir('ipc')
subdir('keeper')
subdir('sandbox')
subdir('state')
subdir('tools')
subdir('wire')
subdir('worker')

daemon_needs = [broker, certs, cares, jansson, libevent, mnl, nftnl, nghttp2, openssl, psl, seccomp]
daemon = declare_dependency(
  dependencies: daemon_needs,
  link_with: static_library(
    'daemon',
    daemon_files,
    c_args: '-DKEYMOAT_LIBEXEC="@0@"'.format(get_option('prefix') / libexec),
    dependencies: daemon_needs,
  ),
)
