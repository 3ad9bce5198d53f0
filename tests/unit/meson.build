unit_sources = files(
  'main.c',
  'support.c',
  'test_base.c',
  'test_capture.c',
  'test_faults.c',
  'test_ledger.c',
)

# Queries and output
unit_sources += files('pivot_fixture.c', 'test_pivot.c', 'test_reader.c', 'test_spread.c')
unit_sources += files('test_in_flight.c', 'test_packing.c', 'test_segments.c')

unit_sources += files('test_conditions.c', 'test_explain.c', 'test_graphs.c', 'test_stacks.c')

# Live
unit_sources += files('stall_fixture.c', 'test_metrics.c', 'test_top.c')

# File calls
unit_sources += files('test_call_queries.c', 'test_correlator.c')

# Waits
unit_sources += files('test_culprits.c', 'test_wait_queries.c', 'test_wait_rules.c')

# The flight recorder
unit_sources += files('test_flight.c', 'test_name_table.c', 'test_trigger.c')

# Stacks
unit_sources += files('test_jit_table.c')

# Containers
unit_sources += files('test_containers.c')

# Privacy
unit_sources += files('test_arguments.c')

# The library
unit_sources += files('test_api.c')

# Importers
unit_sources += files('test_import.c', 'test_import_blktrace.c')

# test_faults.c stands between the product and these.
wrapped = []
foreach function : ['malloc', 'calloc', 'reallocarray', 'strdup', 'vasprintf']
  wrapped += '-Wl,--wrap=' + function
endforeach

unit_tests = executable('unit-tests', unit_sources, link_args: wrapped, dependencies: [recorder, api, check, brute_force, random_trace])
test('unit', unit_tests, timeout: 600)
