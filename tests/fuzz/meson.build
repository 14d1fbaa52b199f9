# A target's name, then what it links, its other files, and the functions that it REPLACES.
fuzz_targets = {
  'agents': [[], [], []],
  'audit': [[daemon], [], ['notice']],
  'bodies': [[broker], [], []],
  'cgroups': [[daemon], [], []],
  'connection': [
    [daemon],
    ['peer.c', 'rig.c'],
    [
      'child_settle',
      'clock_steady',
      'clock_steady_microseconds',
      'confine',
      'event_base_loop',
      'policy_free',
      'policy_load',
      'resolver_find',
      'socket_connect_tcp',
      'splice_prepare',
      'tls_free',
      'tls_new',
      'tls_set_keys',
      'tls_set_roots',
    ],
  ],
  'decoder': [[], [], []],
  'dotenv': [[], [], []],
  'drafts': [[daemon], [], []],
  'filters': [[daemon], [], []],
  'git': [[daemon], ['inspect.c'], []],
  'graphql': [[daemon], ['inspect.c'], []],
  'http': [[daemon], [], []],
  'json': [[daemon], ['inspect.c'], []],
  'keeper': [
    [daemon],
    [],
    ['clock_wall', 'audit_signer_record', 'kill', 'notice', 'series_advance'],
  ],
  'leaks': [[daemon], [], []],
  'loader': [[daemon], [], []],
  'openings': [[daemon], [], []],
  'packages': [[daemon], [], []],
  'rules': [[], [], []],
  'strings': [[], [], []],
  'tools': [[daemon], [], []],
  'values': [[daemon], ['inspect.c'], []],
  'websocket': [[daemon], [], []],
}

# Every build compiles the targets, so that none falls behind. Only tests/fuzz/run links them.
fuzz_shared = static_library('shared', 'fuzz.c', dependencies: policy)
foreach name, target : fuzz_targets
  needs = [policy, target[0]]
  link_args = ['-fsanitize=fuzzer']
  foreach function : ['getrandom'] + target[2]
    link_args += '-Wl,--wrap=' + function
  endforeach
  executable(
    name,
    link_whole: [fuzz_shared, static_library(name, name + '.c', target[1], dependencies: needs)],
    dependencies: needs,
    link_args: link_args,
    build_by_default: false,
  )
endforeach
