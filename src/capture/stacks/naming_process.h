/*
 * Stacks are named in a process of their own. It parses files that any user may have written, and
 * if it hangs, swells or crashes, only stacks are lost.
 */
#pragma once

#include <sys/types.h>

#include "capture/stacks/channel.h"

/* The caller must have no other thread yet. Returns as fork() does to the parent. */
pid_t fork_naming_process(const struct channel *channel);
