cli_sources += files(
  'command.c',
  'main.c',
  'messages.c',
  'options.c',
)

# Recording

# Analysis

# Other tools' traces
cli_sources += files('import.c')
