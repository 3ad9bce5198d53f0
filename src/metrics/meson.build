recorder_sources += files(
  'address.c',
  'board.c',
  'endpoint.c',
  'exposition.c',
  'labelling.c',
  'meter.c',
  'series.c',
)
recorder_dependencies += microhttpd
