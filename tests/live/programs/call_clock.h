/*
 * A thread's own account of its calls, in the file $CALL_CLOCKS/TID: their number, the nanoseconds
 * that they took, and of those the ones in which it was neither on a CPU nor waiting for one.
 */
#pragma once

/* Both keep errno. */
void begin_call(void);
void end_call(void);
