recorder_sources += probes_skeletons
recorder_sources += files(
  'argument_filter.c',
  'attachments.c',
  'block_devices.c',
  'capture.c',
  'container_names.c',
  'container_paths.c',
  'decoder.c',
  'devices.c',
  'end_io_names.c',
  'host.c',
  'in_flight.c',
  'kernel_symbols.c',
  'kernel_types.c',
  'machine_check.c',
  'mount_watch.c',
  'mounts.c',
  'name_cache.c',
  'name_set.c',
  'name_table.c',
  'part_builder.c',
  'probes.c',
  'ring.c',
  'runtime_files.c',
  'sleepers.c',
  'wait_decoder.c',
  'wait_rules.c',
  'wait_sites.c',
  'worker.c',
)

subdir('stacks')
subdir('symbols')
