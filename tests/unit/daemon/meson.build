foreach name : [
  'client_hello',
  'dns',
  'git',
  'graphql',
  'http1_body',
  'http1_head',
  'http1_write',
  'http2_head',
  'refusal',
  'request',
  'socks5',
  'strict_json',
  'traceparent',
  'usage',
  'websocket',
]
  unit_tests += {'daemon/' + name: [wire, openssl]}
endforeach
foreach name : [
  'acceptor',
  'budget',
  'channel',
  'confine',
  'hosts_file',
  'inquiry',
  'lane',
  'leaves',
  'meter',
  'recent',
  'scrub',
  'snapshot',
]
  unit_tests += {'daemon/' + name: [worker]}
endforeach
unit_tests += {'daemon/aws_events': [wire], 'daemon/balance': [worker, keeper]}
unit_tests += {'daemon/plain_reading': [wire, encoders]}
