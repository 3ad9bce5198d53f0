cli_sources += files(
  'command.c',
  'main.c',
  'messages.c',
  'progress_line.c',
  'options.c',
  'signals.c',
)

# The man pages and completion
cli_sources += files('manual.c')
subdir('completion')

if has_recorder
  # Recording
  cli_sources += files('doctor.c', 'mark.c', 'record.c', 'recorder.c', 'snapshot.c', 'start.c', 'status.c', 'stop.c')

  # Live
  subdir('top')
  cli_dependencies += ncurses
else
  cli_sources += files('no_recorder.c')
endif

# Analysis
cli_sources += files(
  'analysis.c',
  'annotate.c',
  'columns.c',
  'destination.c',
  'explain.c',
  'export.c',
  'export_dataset.c',
  'info.c',
  'presets.c',
  'results.c',
  'sql.c',
  'summary.c',
)

# Pictures
cli_sources += files('pictures.c', 'plot.c', 'report.c', 'view.c')

# Stacks and comparison
cli_sources += files(
  'comparing.c',
  'diff.c',
  'gate.c',
  'redact.c',
  'stack_options.c',
  'stacks.c',
)

# Other tools' traces
cli_sources += files('import.c')
