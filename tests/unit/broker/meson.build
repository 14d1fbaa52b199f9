foreach name : [
  'aws/sigv4',
  'body/guard',
  'capture/capture',
  'derive',
  'filter',
  'scrub/escapes',
  'scrub/scanner',
  'sources/job',
  'sources/post',
  'sources/source',
  'swap/body_index',
  'swap/places',
  'swap/swap',
]
  unit_tests += {'broker' / name: broker}
endforeach
