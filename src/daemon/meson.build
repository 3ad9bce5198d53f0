recorder_sources += files(
  'background.c',
  'backlog.c',
  'control.c',
  'control_socket.c',
  'flight.c',
  'flight_options.c',
  'keeper.c',
  'recording.c',
  'trace_path.c',
  'trigger.c',
  'wait_notice.c',
  'workload.c',
)
