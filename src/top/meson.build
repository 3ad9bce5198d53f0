recorder_sources += files(
  'feed.c',
  'frame.c',
  'frame_writer.c',
  'framer.c',
  'lines.c',
  'viewpoint.c',
)
