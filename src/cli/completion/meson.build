cli_sources += files('completion.c', 'offers.c')

install_data(
  'bash.sh',
  rename: 'ioledger',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
# Debian's zsh reads site-functions only under /usr/local, and others' have no vendor-completions.
is_debians = get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version')
install_data(
  '_ioledger',
  install_dir: get_option('datadir') / 'zsh' / (is_debians ? 'vendor-completions' : 'site-functions'),
)
