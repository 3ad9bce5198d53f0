/*
 * Tells the program which temporary file is being written, so that a signal can remove it. The
 * library itself may not handle signals.
 */
#pragma once

/* If set, it is given the one draft at a time, and then NULL. The path lasts that long. */
extern void (*draft_watcher)(const char *path);

static inline void note_draft(const char *path)
{
	if (draft_watcher)
		draft_watcher(path);
}
