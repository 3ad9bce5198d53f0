recorder_sources += files(
  'collector.c',
  'exposition.c',
  'registry.c',
  'series.c',
)
recorder_dependencies += web
