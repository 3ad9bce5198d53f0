/* What each kind of event does to the pending bios and requests of its disk. */
#pragma once

#include "import/disk.h"

/* In each, `seen` is a request as far as one event describes it. */

/* A bio is queued or, where bios were not recorded, a request is started or inserted. */
MUST_CHECK struct error *disk_queue(struct disk_pairing *disk, const struct request *seen);
MUST_CHECK struct error *disk_split(struct disk_pairing *disk, const struct request *seen,
				    int64_t at_bytes);
MUST_CHECK struct error *disk_issue(struct disk_pairing *disk, const struct request *seen);
void disk_requeue(struct disk_pairing *disk, const struct request *seen);
MUST_CHECK struct error *disk_complete(struct disk_pairing *disk, const struct request *seen);
/* block_io_done, where completions were not recorded. */
MUST_CHECK struct error *disk_done(struct disk_pairing *disk, const struct request *seen);
/* A bio ended without becoming a request, as one does that may not wait for a tag. */
void disk_withdraw(struct disk_pairing *disk, const struct request *seen);
