recorder_sources += files(
  'address_space.c',
  'binaries.c',
  'frames.c',
  'host_processes.c',
  'mapped_file.c',
  'perf_map_file.c',
  'perf_maps.c',
  'processes.c',
  'stacks.c',
  'symbolizer.c',
  'unwinder.c',
)
