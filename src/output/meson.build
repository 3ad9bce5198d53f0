core_sources += files(
  'delimited.c',
  'json.c',
  'markup.c',
  'numbers.c',
  'sheet.c',
  'table.c',
)
