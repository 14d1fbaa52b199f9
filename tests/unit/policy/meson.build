foreach name : ['address', 'decide', 'document', 'guard', 'host', 'load', 'metered', 'rule', 'services', 'shape', 'sources', 'warn', 'warn_rule']
  unit_tests += {'policy/' + name: [policy]}
endforeach
unit_tests += {'policy/alias': [policy], 'policy/sandbox_keys': [policy]}
unit_tests += {'policy/parent': [policy], 'policy/client_files': [policy]}
unit_tests += {'policy/modes': [policy], 'policy/bindings': [policy]}
unit_tests += {'policy/overlaps': [policy], 'policy/variants': [policy]}
