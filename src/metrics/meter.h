/* Observes a recording, adds its rows up under their labels, and posts the sums on a board. */
#pragma once

#include "metrics/board.h"
#include "metrics/options.h"
#include "recorder/observer.h"

struct meter;

/* The options must outlive the meter. `loss_count` says how many of the loss counters apply. */
MUST_CHECK struct error *meter_new(const struct metrics_options *options, int loss_count,
				   struct meter **result);
/* Serves the board until the meter is freed, and says where. */
MUST_CHECK struct error *meter_serve(struct meter *meter, struct address_text *address);
void meter_free(struct meter *meter);
DEFINE_CLEANUP(struct meter *, meter_free)

/* From any thread. They are posted with the next batch. */
void meter_note_snapshots(struct meter *meter, struct snapshot_figures figures);
struct observer meter_observer(struct meter *meter);
const struct board *meter_board(const struct meter *meter);
