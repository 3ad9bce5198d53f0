core_sources += files(
  'delimited.c',
  'html.c',
  'json.c',
  'markup.c',
  'numbers.c',
  'sheet.c',
  'table.c',
  'width.c',
)
