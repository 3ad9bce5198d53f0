# Only the program has these, so that libioledger needs no zstd.
cli_sources += files(
  'dataset_layout.c',
  'iolog.c',
  'parquet.c',
  'parquet_encodings.c',
  'parquet_tables.c',
  'thrift.c',
  'trace_event.c',
  'tracks.c',
)
cli_dependencies += dependency('libzstd')
