# The core needs no privilege and no libbpf, and never prints or exits.
core_sources = []
core_dependencies = [sqlite, threads]
cli_sources = []
cli_dependencies = []

subdir('base')
subdir('ledger')
subdir('store')
subdir('query')
subdir('output')
subdir('import')
subdir('analysis')
subdir('explain')
subdir('plot')

subdir('export')
subdir('cli')

# So that libioledger takes only the functions that it reaches.
separable = ['-ffunction-sections', '-fdata-sections']

core_library = static_library(
  'core',
  core_sources,
  c_args: separable,
  gnu_symbol_visibility: 'hidden',
  include_directories: src_include,
  dependencies: core_dependencies,
)
core = declare_dependency(
  link_with: core_library,
  include_directories: src_include,
  dependencies: core_dependencies,
)

subdir('api')
subdir('web')
cli_dependencies += web

if not has_recorder
  subdir_done()
endif

recorder_sources = []
recorder_dependencies = [core, libbpf, libelf, json_c]
subdir('capture')
subdir('flight')
subdir('metrics')
subdir('recorder')
subdir('top')

recorder_include = [src_include, include_directories('../bpf')]
recorder_library = static_library(
  'recorder',
  recorder_sources,
  include_directories: recorder_include,
  dependencies: recorder_dependencies,
)
recorder = declare_dependency(
  link_with: recorder_library,
  include_directories: recorder_include,
  dependencies: recorder_dependencies,
)
cli_dependencies += recorder
