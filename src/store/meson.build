core_sources += schema_source
core_sources += files(
  'bulk_insert.c',
  'contexts.c',
  'database.c',
  'losses.c',
  'row_writer.c',
  'schema.c',
  'trace_file.c',
  'writer.c',
)
