core_sources += files(
  'breakdown.c',
  'call_tree.c',
  'comparison.c',
  'comparison_rows.c',
  'figures.c',
  'flame_graph.c',
  'frames.c',
  'gate.c',
  'gate_evidence.c',
  'name_pattern.c',
  'name_rules.c',
  'pitfalls.c',
  'profile.c',
  'renaming.c',
  'stack_files.c',
  'stack_views.c',
)
cli_sources += files(
  '../cli/comparing.c',
  '../cli/diff.c',
  '../cli/gate.c',
  '../cli/redact.c',
  '../cli/stack_options.c',
  '../cli/stack_results.c',
  '../cli/stacks.c',
)
analysis_unit_sources = files('../../tests/unit/test_stacks.c')
