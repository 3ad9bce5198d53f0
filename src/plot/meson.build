core_sources += files(
  'bars.c',
  'latencies.c',
  'offsets.c',
  'palette.c',
  'panel.c',
  'picture.c',
  'report.c',
  'waits.c',
)
theme_style = files('theme.css')
core_sources += custom_target(
  'report-styles',
  input: [theme_style, 'report.css'],
  output: 'report_styles.c',
  command: [embed, 'report_styles', '@OUTPUT@', '@INPUT@'],
)
