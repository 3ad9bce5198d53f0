core_sources += files(
  'batch.c',
  'cache_misses.c',
  'correlator.c',
  'dirty_writes.c',
  'extent_io.c',
  'history.c',
  'ledger.c',
  'names.c',
  'queue.c',
  'request.c',
  'timeline.c',
)
