/*
 * Names for the code that JIT compilers make. A map's lines have no times, so it is read again
 * after each stack, and the times of the readings tell which lines came before the stack.
 */
#pragma once

#include "capture/stacks/perf_map_file.h"
#include "capture/symbols/remote_table.h"
#include "stack_records.h"

/* Of one process while it runs one program. It need have no file. */
struct perf_map;

struct perf_maps {
	VECTOR(struct perf_map *) all;
	struct parser *parser;
	int64_t clock_offset_ns; /* of our time namespace. Times are the kernel's monotonic clock */
	size_t waited_for;	 /* how many maps stacks are waiting for */
};

/* `exec_ns` is 0 if unknown. NULL when out of memory. */
struct perf_map *perf_map_new(struct perf_maps *maps, int64_t exec_ns);
/* These three take NULL too. */
struct perf_map *perf_map_share(struct perf_map *map);
void perf_map_release(struct perf_map *map);
/* What is written after this is another program's. */
void perf_map_end(struct perf_map *map, int64_t time_ns);

/* False if the stack must wait for a reading. */
bool perf_map_prepare(struct perf_map *map, const struct user_stack_record *record,
		      struct process_ids process);
/* After that. *site is as from remote_table_site(), or NULL if nothing is known of that time. */
MUST_CHECK struct error *perf_map_site(struct perf_map *map, uint64_t address, int64_t time_ns,
				       const struct site **site);
/* Whether that is known of all the code in the map, whatever each site says. */
bool perf_map_keeps_frame_pointers(const struct perf_map *map);

/* Returns whether any reading has ended, or been given up. */
bool perf_maps_collect(struct perf_maps *maps);
/* Begins those that stacks wait for. Call it after the stacks that could go on have done so. */
void perf_maps_read(struct perf_maps *maps);
/* Closes files, and frees the maps that are unused or, if they are too large, the idlest. */
void perf_maps_trim(struct perf_maps *maps);
