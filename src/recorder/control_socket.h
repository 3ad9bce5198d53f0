/*
 * How a recording's name leads to its socket. The address is abstract, so it needs no writable
 * directory and goes with its process. It is @ioledger/NAME/RANDOM, so nobody can take it first.
 * Anyone can make one like it, so a listener counts only if its user could be recording.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define DEFAULT_RECORDING_NAME "default"

/* An error's errno_value is EADDRINUSE if a recording has the name. The socket does not block. */
MUST_CHECK struct error *control_socket_listen(const char *name, int *listener);
/* Never waits. The socket does not block. */
MUST_CHECK struct error *control_socket_connect(const char *name, int *fd, pid_t *recorder);
