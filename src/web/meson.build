microhttpd = dependency('libmicrohttpd', version: '>= 0.9.73')

page_names = [
  'api.js',
  'arranging.js',
  'divider.js',
  'dom.js',
  'filters.js',
  'findings.js',
  'flame.js',
  'graphs.js',
  'header.js',
  'index.html',
  'main.js',
  'page.css',
  'pointer.js',
  'popups.js',
  'preferences.js',
  'presets.js',
  'row_actions.js',
  'selection.js',
  'state.js',
  'table.js',
  'tabs.js',
  'toolbar.js',
  'tree.js',
]
page_files = theme_style
foreach name : page_names
  page_files += files('page' / name)
endforeach

web_library = static_library(
  'web',
  files(
    'changes.c',
    'choice.c',
    'exchange.c',
    'facts.c',
    'filters.c',
    'graphs.c',
    'hover.c',
    'linked_rows.c',
    'outline.c',
    'response.c',
    'routes.c',
    'row_ids.c',
    'rows.c',
    'server.c',
    'session.c',
    'sheets.c',
    'state.c',
    'tabs.c',
  ),
  custom_target(
    'page',
    input: page_files,
    output: 'page_texts.c',
    command: [embed, 'page_texts', '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: [core, microhttpd],
)
web = declare_dependency(link_with: web_library, dependencies: [core, microhttpd])
