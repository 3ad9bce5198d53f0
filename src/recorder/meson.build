recorder_sources += files(
  'book.c',
  'book_tidy.c',
  'name.c',
  'observer.c',
  'scribe.c',
)
