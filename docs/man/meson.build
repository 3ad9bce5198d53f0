scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found() and meson.can_run_host_binaries()
  # Directories, since only the program knows which commands it has.
  custom_target(
    'man pages',
    input: ['ioledger.1.scd', 'ioledger-columns.7.scd'],
    output: ['man1', 'man7'],
    command: [find_program('generate'), ioledger, scdoc, '@OUTDIR@', '@INPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
