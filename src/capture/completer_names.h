#pragma once

#include "records.h"

/* Tells the probes which completion functions belong to whom. */
void list_completers(volatile struct probe_settings *settings);
