brute_force = declare_dependency(
  link_with: static_library('brute-force', 'lib/brute_force.c', dependencies: sqlite),
  include_directories: 'lib',
  dependencies: [sqlite, cc.find_library('m')],
)
executable('check-derived', 'lib/check_derived.c', dependencies: brute_force)

random_trace = declare_dependency(
  link_with: static_library('random-trace', 'lib/random_trace.c', dependencies: core),
  include_directories: 'lib',
  dependencies: core,
)
executable('make-random-trace', 'lib/make_random_trace.c', dependencies: random_trace)

subdir('live/programs')
subdir('fuzz')

check = dependency('check', required: false)
if check.found()
  subdir('unit')
endif
