recorder_sources += files(
  'elf_file.c',
  'function_name.c',
  'go_table.c',
  'image.c',
  'jit_table.c',
  'parser.c',
  'procfs.c',
  'remote_image.c',
  'remote_parser.c',
  'remote_table.c',
  'roots.c',
  'sandbox.c',
  'unwind_rules.c',
)

# The demangler comes from GCC's static C++ runtime, so nothing of C++ is needed to run.
recorder_dependencies += [dependency('libdw'), dependency('zlib'), cc.find_library('supc++')]
