core_sources += schema_source
core_sources += files(
  'aliases.c',
  'annotations.c',
  'bulk_insert.c',
  'contexts.c',
  'database.c',
  'facts.c',
  'labels.c',
  'losses.c',
  'pages.c',
  'reader.c',
  'redaction.c',
  'redaction_rules.c',
  'row_writer.c',
  'scan.c',
  'schema.c',
  'sql_functions.c',
  'trace_file.c',
  'user_sql.c',
  'writer.c',
)
core_dependencies += [dependency('libpcre2-8'), cc.find_library('m')]
