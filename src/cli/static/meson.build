# The same objects, linked with every library. It is made only on request, since few distributions
# have these archives. They are named here because libmicrohttpd.pc would bring GnuTLS with it.
archives = ['bpf', 'dw', 'elf', 'json-c', 'microhttpd', 'ncursesw', 'tinfo', 'pcre2-8', 'sqlite3', 'supc++', 'z', 'zstd', 'm']

static_link_args = ['-static-pie', '-Wl,--gc-sections', '-Wl,--wrap=dlopen', '-Wl,--wrap=__libc_dlopen_mode']
foreach name : archives
  static_link_args += '-l' + name
endforeach

static_objects = []
foreach target : [ioledger, recorder_library, web_library, core_library]
  static_objects += target.extract_all_objects(recursive: false)
endforeach
static_sources = files('no_modules.c', 'no_tls.c')
