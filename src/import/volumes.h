/* Follows a bio from the partition, dm or md device by which it entered down to a disk. */
#pragma once

#include "import/event.h"
#include "import/rows.h"

struct volumes {
	struct map bios;   /* those queued on volumes, by device and offset */
	struct map remaps; /* each task's last, by tid */
};

struct volumes volumes_new(void);
void volumes_free(struct volumes *volumes);

/* `seen` is the event as a request, whose origin names the volume that it came from or is on. */

MUST_CHECK struct error *volumes_remap(struct volumes *volumes, const struct event *event,
				       const struct request *seen);
/* For a bio being queued: if it was just remapped, sets its volume, volume time and origin. */
void volumes_trace_back(struct volumes *volumes, const struct event *event, struct request *seen);
MUST_CHECK struct error *volumes_queue(struct volumes *volumes, const struct event *event,
				       const struct request *seen);
/* Makes a row, with no disk, of a bio that the volume failed by itself. */
MUST_CHECK struct error *volumes_complete(struct volumes *volumes, const struct event *event,
					  struct rows *rows);
