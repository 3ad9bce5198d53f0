core_sources += files(
  'any_name.c',
  'batch.c',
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
