# tests/fuzz/run asks for this by name, in a build with no other test programs.
# It is the measure and not what is measured, and takes thrice as long under the sanitizers.
brute_force = declare_dependency(
  link_with: static_library(
    'brute-force',
    'lib/brute_force.c',
    c_args: get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all', '-O2'],
    dependencies: sqlite,
    build_by_default: false,
  ),
  include_directories: 'lib',
  dependencies: [sqlite, cc.find_library('m')],
)

if not get_option('tests')
  subdir_done()
endif

executable('check-derived', 'lib/check_derived.c', dependencies: brute_force)

random_trace = declare_dependency(
  link_with: static_library('random-trace', 'lib/random_trace.c', dependencies: core),
  include_directories: 'lib',
  dependencies: core,
)
executable('make-random-trace', 'lib/make_random_trace.c', dependencies: random_trace)

# For the linter, and the compiler's warnings. tests/install builds them as a user would.
foreach name, source : {'example': '../docs/examples/slowest.c', 'released-layout': 'install/released_layout.c'}
  executable(name, source, include_directories: public_include, link_with: libioledger)
endforeach

subdir('live/programs')
subdir('fuzz')

check = dependency('check', required: false)
if check.found() and has_recorder
  subdir('unit')
endif
