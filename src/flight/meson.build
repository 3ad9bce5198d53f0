recorder_sources += files(
  'dump.c',
  'flight.c',
  'packing.c',
  'saver.c',
  'snapshot.c',
  'window.c',
)
