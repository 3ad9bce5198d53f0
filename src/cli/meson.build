cli_sources += files(
  'command.c',
  'main.c',
  'messages.c',
  'options.c',
)

# Recording

# Analysis
cli_sources += files(
  'analysis.c',
  'annotate.c',
  'columns.c',
  'export.c',
  'info.c',
  'presets.c',
  'results.c',
  'sql.c',
  'summary.c',
)

# Other tools' traces
cli_sources += files('import.c')
