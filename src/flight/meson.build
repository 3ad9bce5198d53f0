recorder_sources += files(
  'dump.c',
  'flight.c',
  'packing.c',
  'saver.c',
  'snapshot.c',
  'trigger.c',
  'window.c',
)
