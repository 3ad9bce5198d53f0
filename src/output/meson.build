core_sources += files(
  'delimited.c',
  'json.c',
  'numbers.c',
  'sheet.c',
  'table.c',
)
