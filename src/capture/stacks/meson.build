recorder_sources += files(
  'address_space.c',
  'binaries.c',
  'frames.c',
  'mapped_file.c',
  'processes.c',
  'stacks.c',
  'symbolizer.c',
  'unwinder.c',
)
