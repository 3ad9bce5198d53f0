recorder_sources += files(
  'background.c',
  'backlog.c',
  'control.c',
  'recording.c',
  'scribe.c',
  'workload.c',
)
