unit_tests += {
  'base/buffer': [],
  'base/decoder': [encoders],
  'base/encoding': [jansson, openssl],
  'base/file': [],
  'base/json_reader': [jansson],
  'base/name': [],
  'base/number': [],
  'base/slice': [],
  'base/table': [openssl],
}
