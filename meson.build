project(
  'ioledger',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DIOLEDGER_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wformat=2', '-Wvla',
    '-Wno-format-nonliteral', '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

sqlite = dependency('sqlite3', version: '>= 3.37')
threads = dependency('threads')
src_include = include_directories('src', '.')
embed = find_program('scripts/embed')

has_recorder = get_option('recorder')
if has_recorder
  libbpf = dependency('libbpf', version: '>= 1.1')
  libelf = dependency('libelf')
  json_c = dependency('json-c')
  subdir('bpf')
endif
subdir('schema')
subdir('src')
ioledger = executable('ioledger', cli_sources, dependencies: cli_dependencies, install: true)
if has_recorder
  subdir('src/cli/static')
  executable(
    'ioledger-static',
    static_sources,
    objects: static_objects,
    link_args: static_link_args,
    pie: false,
    build_by_default: false,
  )
endif
subdir('docs/man')
subdir('tests')

if has_recorder
  units = 'src/recorder/systemd'
  install_data(units / 'ioledger.service', install_dir: 'lib/systemd/system')
  install_data(units / 'ioledger.sysusers', install_dir: 'lib/sysusers.d', rename: 'ioledger.conf')
endif

# The manual keeps its place beside the README, so that their links work.
doc_directory = get_option('datadir') / 'doc/ioledger'
install_data('README.md', 'CHANGELOG.md', 'LICENSE', install_dir: doc_directory)
install_subdir('docs', install_dir: doc_directory, exclude_directories: ['man'])
