recorder_sources += files(
  'background.c',
  'control.c',
  'dispatcher.c',
  'live_trace.c',
  'oom_score.c',
  'recording.c',
  'wait_notice.c',
  'workload.c',
)
