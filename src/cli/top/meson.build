cli_sources += files('bars.c', 'command.c', 'keys.c', 'print.c', 'screen.c', 'table.c', 'terminal.c')
ncurses = dependency('ncursesw')
