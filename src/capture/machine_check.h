/* The checks of `ioledger doctor`: what this machine can record, and why not the rest. */
#pragma once

#include "base/error.h"

enum verdict {
	VERDICT_FINE,
	VERDICT_LIMITED,
	VERDICT_BLOCKED
};

typedef void (*finding_receiver)(void *context, enum verdict verdict, const char *subject,
				 const char *text);

/* Loads the probes if it may, but records nothing. */
MUST_CHECK struct error *check_machine(finding_receiver receive, void *context);
