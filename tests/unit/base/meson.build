unit_tests += {
  'base/buffer': [],
  'base/decoder': [encoders],
  'base/encoding': [jansson, openssl],
  'base/file': [],
  'base/number': [],
  'base/slice': [],
  'base/table': [openssl],
}
