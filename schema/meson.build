# In the order of enum schema_file.
schema_source = custom_target(
  'schema',
  input: ['tables.sql', '001-create.sql', '001-upgrade.sql'],
  output: 'schema_files.c',
  command: [embed, 'schema_files', '@OUTPUT@', '@INPUT@'],
)
