# Each source function must be one frame.
frames = ['-O2', '-g', '-fno-optimize-sibling-calls', '-fomit-frame-pointer']
writers = {
  'writer': [[], ['-Wl,--build-id']],
  'writer-fp': [['-fno-omit-frame-pointer'], ['-Wl,--build-id']],
  # What older and foreign toolchains make: a fixed address, .debug_frame, and no build id.
  'writer-plain': [
    ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables', '-gz'],
    ['-no-pie', '-gz', '-Wl,--build-id=none'],
  ],
  'writer-no-cfi': [['-g0', '-fno-asynchronous-unwind-tables', '-fno-omit-frame-pointer'], []],
}
foreach name, flags : writers
  executable(name, 'writer.c', c_args: frames + flags[0], link_args: flags[1], dependencies: threads)
endforeach
shared_module('bare', 'plugin.c', c_args: frames + ['-DNAME=bare', '-g0', '-fno-asynchronous-unwind-tables'])
foreach name : ['alpha', 'omega']
  shared_module(name, 'plugin.c', c_args: frames + ['-DNAME=' + name], link_args: '-Wl,--build-id')
endforeach
executable('jit', 'jit.c', c_args: frames + ['-fno-omit-frame-pointer'])
executable('make-calls', 'make_calls.c', dependencies: threads)
executable('retitle', 'retitle.c')
executable('hold-socket', 'hold_socket.c')
executable('timed-calls', ['timed_calls.c', 'call_clock.c'], dependencies: threads)
shared_module('timed-libc', ['timed_libc.c', 'call_clock.c'])
if has_recorder
  executable(
    'pause-probes',
    ['pause_probes.c', probes_skeletons],
    include_directories: ['../../../bpf', '../../../src'],
    dependencies: libbpf,
  )
endif
