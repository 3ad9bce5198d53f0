recorder_sources += files(
  'cutter.c',
  'image.c',
  'packing.c',
  'playback.c',
  'saver.c',
  'snapshot.c',
  'window.c',
)
