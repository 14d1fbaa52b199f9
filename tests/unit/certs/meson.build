foreach name : [
  'leaf',
  'rotation',
  'state',
  'trust',
]
  unit_tests += {'certs' / name: certs}
endforeach
