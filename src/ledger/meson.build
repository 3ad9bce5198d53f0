core_sources += files(
  'dirty_writes.c',
  'history.c',
  'ledger.c',
  'linker.c',
  'queue.c',
  'relation.c',
  'request.c',
  'timeline.c',
)
