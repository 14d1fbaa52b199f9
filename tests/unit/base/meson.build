foreach name : [
  'buffer',
  'codec/decoder',
  'codec/encoding',
  'codec/sse',
  'json/pointer',
  'json/reader',
  'json/string_scan',
  'os/file',
  'slice',
  'table',
  'text/name',
  'text/number',
  'text/text',
]
  unit_tests += {'base' / name: base}
endforeach
