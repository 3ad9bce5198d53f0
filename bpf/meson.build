clang = find_program('clang')
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'])

bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), 'other')
sysroot = meson.get_external_property('sys_root', '')
bpf_flags = [
  '-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-O2', '-g', '-fno-strict-aliasing',
  '-Wall', '-Wextra', '-Wno-missing-field-initializers', '-D__TARGET_ARCH_' + bpf_arch,
  '-I', meson.project_source_root() / 'src',
  '-idirafter', libbpf.get_variable('includedir'),
  # Debian keeps asm/types.h under the machine's triplet.
  '-idirafter', sysroot + '/usr/include' / run_command(cc, '-dumpmachine', check: true).stdout().strip(),
]
if sysroot != ''
  bpf_flags += '--sysroot=' + sysroot
endif
if get_option('werror')
  bpf_flags += '-Werror'
endif

# See features.bpf.h.
probes_skeletons = []
builds = {'probes': [], 'basic_probes': ['-DBASIC_PROBES=1']}
if bpf_arch == 'x86'
  builds += {'fast_probes': ['-DFAST_PROBES=1']}
endif
foreach name, flags : builds
  compiled = custom_target(
    name + '-compiled',
    input: 'probes.bpf.c',
    output: name + '.dwarf.o',
    depfile: name + '.d',
    command: [clang, bpf_flags, flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  # Linking drops the DWARF.
  object = custom_target(
    name + '-object',
    input: compiled,
    output: name + '.bpf.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
  probes_skeletons += custom_target(
    name + '-skeleton',
    input: object,
    output: name + '.skel.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'],
    capture: true,
  )
endforeach
