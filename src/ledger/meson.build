core_sources += files(
  'history.c',
  'ledger.c',
  'queue.c',
  'request.c',
  'timeline.c',
)
