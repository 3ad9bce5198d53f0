core_sources += files(
  'caller.c',
  'error.c',
  'map.c',
  'percentile.c',
  'pool.c',
  'suggest.c',
  'text.c',
  'units.c',
  'vector.c',
)
