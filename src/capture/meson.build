recorder_sources += probes_skeleton
recorder_sources += files(
  'argument_filter.c',
  'argument_words.c',
  'attachments.c',
  'batch.c',
  'block_devices.c',
  'calls.c',
  'capture.c',
  'decoder.c',
  'devices.c',
  'divider.c',
  'end_io_names.c',
  'faults.c',
  'in_flight.c',
  'kernel_types.c',
  'machine_check.c',
  'mount_watch.c',
  'mounts.c',
  'name_cache.c',
  'namer.c',
  'probes.c',
  'ring.c',
  'topology.c',
)

subdir('stacks')
subdir('symbols')
