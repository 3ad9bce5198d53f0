/* A line on the terminal that shows how far a command has come with its traces. */
#pragma once

/* It appears after a second, and is erased before anything else is printed. */
void progress_line_start(void);
/* For good. Safe at any time. */
void progress_line_stop(void);
/* Erases it, and keeps it away until progress_line_resume(). */
void progress_line_pause(void);
void progress_line_resume(void);
