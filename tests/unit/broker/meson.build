unit_tests += {
  'broker/body_guard': [broker],
  'broker/capture': [broker],
  'broker/derive': [broker],
  'broker/escapes': [broker],
  'broker/job': [broker],
  'broker/json_scan': [broker],
  'broker/places': [broker],
  'broker/post': [broker],
  'broker/scanner': [broker],
  'broker/sigv4': [broker],
  'broker/source': [broker],
  'broker/swap': [broker],
}
