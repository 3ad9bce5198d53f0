core_sources += files(
  'caller.c',
  'error.c',
  'map.c',
  'memory_file.c',
  'percentile.c',
  'pool.c',
  'privilege.c',
  'rows.c',
  'suggest.c',
  'text.c',
  'units.c',
  'vector.c',
)
