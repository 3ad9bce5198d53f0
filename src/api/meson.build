public_include = include_directories('../../include')

# The unit tests link these statically, to stand between them and their allocations.
api_library = static_library(
  'api',
  files('boundary.c', 'pivot.c', 'rows.c', 'selection.c', 'stacks.c', 'traces.c'),
  c_args: separable,
  gnu_symbol_visibility: 'hidden',
  include_directories: public_include,
  implicit_include_directories: false,
  dependencies: core,
)
api = declare_dependency(link_with: api_library, include_directories: public_include, dependencies: core)

version_script = 'libioledger.map'
libioledger = shared_library(
  'ioledger',
  link_whole: api_library,
  link_args: ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / version_script],
  link_depends: version_script,
  dependencies: core,
  # The first number is the soname's. It changes only if programs that were linked would break.
  version: '0.1.0',
  install: true,
)

install_headers('../../include/ioledger.h')
import('pkgconfig').generate(libioledger, description: 'Reads and analyses traces of disk I/O')
