core_sources += files(
  'caller.c',
  'error.c',
  'map.c',
  'suggest.c',
  'text.c',
  'units.c',
  'vector.c',
)
