# Each folder adds to `unit_tests` a name and what it links. NAME.c defines `unit_suite`.
unit_tests = {}
encoders = dependency('libbrotlienc') # for compress.h; zlib and libzstd come with `base`
subdir('base')
subdir('policy')
subdir('certs')
subdir('broker')
subdir('daemon')

unit_main = static_library('unit', 'unit.c', dependencies: [base, check])
foreach name, libraries : unit_tests
  program = executable(
    name.underscorify(),
    name + '.c',
    link_with: unit_main,
    dependencies: [check, encoders, jansson, openssl, libraries],
  )
  test(name, program, timeout: 120)
endforeach
