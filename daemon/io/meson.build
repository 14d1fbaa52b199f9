daemon_files += files(
  'acceptor.c',
  'channel.c',
  'datagram.c',
  'http2/http2.c',
  'http2/http2_flow.c',
  'loop.c',
  'rights.c',
  'socket.c',
  'splice.c',
  'stream.c',
  'stream_tls.c',
  'time_share.c',
)
