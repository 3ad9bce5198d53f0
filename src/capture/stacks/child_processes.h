/*
 * Stacks are named in a process of their own: if it hangs, swells or crashes, only stacks are lost.
 * It needs privilege to follow processes and open their binaries. Any user may have written those,
 * so it leaves them to a parser that has none.
 */
#pragma once

#include <sys/types.h>

#include "capture/stacks/channel.h"

/* No other thread may hold a lock of ours. These return as fork() does to the parent. */
pid_t fork_parser(int socket_fd);
pid_t fork_namer(const struct channel *channel);
