/* With LD_PRELOAD, gives any program the account of call_clock.h for its calls on files. */
#include <dlfcn.h>

#include "call_clock.h"

/* Each of these takes at most six integers or pointers, which travel in registers. */
#define TIMED(name)                                               \
	long name(long, long, long, long, long, long);            \
	long name(long a, long b, long c, long d, long e, long f) \
	{                                                         \
		static typeof(name) *real;                        \
		if (!real)                                        \
			real = dlsym(RTLD_NEXT, #name);           \
		begin_call();                                     \
		long result = real(a, b, c, d, e, f);             \
		end_call();                                       \
		return result;                                    \
	}

TIMED(open)
TIMED(close)
TIMED(read)
TIMED(pread)
TIMED(write)
TIMED(pwrite)
TIMED(fsync)
TIMED(fdatasync)
TIMED(fallocate)
TIMED(ftruncate)
