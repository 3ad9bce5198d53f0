recorder_sources += files(
  'feed.c',
  'interval.c',
  'interval_builder.c',
  'lines.c',
  'view_state.c',
)
