recorder_sources += files(
  'debug_file.c',
  'debug_search.c',
  'elf_file.c',
  'frame_rule.c',
  'frame_tables.c',
  'function_name.c',
  'image.c',
  'messages.c',
  'parser.c',
  'prologue.c',
  'remote_image.c',
  'roots.c',
  'sandbox.c',
  'symbol_table.c',
)

# The demangler comes from GCC's static C++ runtime, so nothing of C++ is needed to run.
recorder_dependencies += [dependency('libdw'), dependency('zlib'), cc.find_library('supc++')]
