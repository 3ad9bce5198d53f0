core_sources += files(
  'any_name.c',
  'batch.c',
  'cache_misses.c',
  'correlator.c',
  'dirty_writes.c',
  'extent_io.c',
  'history.c',
  'ledger.c',
  'queue.c',
  'request.c',
  'timeline.c',
)
