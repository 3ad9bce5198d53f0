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
libbpf = dependency('libbpf', version: '>= 1.1')
libelf = dependency('libelf')
threads = dependency('threads')
src_include = include_directories('src')
embed = find_program('scripts/embed')

subdir('bpf')
subdir('schema')
subdir('src')
ioledger = executable('ioledger', cli_sources, dependencies: [recorder, web, ncurses], install: true)
subdir('tests')
