recorder_sources += files(
  'background.c',
  'backlog.c',
  'book.c',
  'control.c',
  'keeper.c',
  'name.c',
  'observer.c',
  'recording.c',
  'scribe.c',
  'workload.c',
)
