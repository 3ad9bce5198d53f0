/* The metrics in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "metrics/registry.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void put_exposition(FILE *file, const struct metric_set *set, int64_t now_clock_ns);
