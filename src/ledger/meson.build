core_sources += files(
  'cache_misses.c',
  'dirty_writes.c',
  'history.c',
  'ledger.c',
  'correlator.c',
  'queue.c',
  'relation.c',
  'request.c',
  'rewrites.c',
  'timeline.c',
)
