/* Turns the job's events into its rows, by the rules of a live recording. */
#pragma once

#include "import/job.h"

MUST_CHECK struct error *pair_events(struct job *job);
