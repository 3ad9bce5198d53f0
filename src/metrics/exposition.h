/* A posting in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "metrics/board.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void put_exposition(FILE *file, const struct posting *posting, int64_t now_clock_ns);
