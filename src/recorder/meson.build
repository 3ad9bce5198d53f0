recorder_sources += files(
  'book.c',
  'book_tidy.c',
  'observer.c',
  'scribe.c',
)
