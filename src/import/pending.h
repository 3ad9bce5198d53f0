/* Bios and requests that await their next event, found by where they begin: events carry no id. */
#pragma once

#include "base/cleanup.h"
#include "base/map.h"
#include "base/vector.h"
#include "ledger/request.h"

struct issued_write {
	int64_t offset_bytes, issue_ns;
};

struct pending {
	struct pending *next; /* the next newer at the same place */
	struct request request;
	/* What remains: a partial completion moves these on. */
	int64_t offset_bytes, size_bytes;
	VECTOR(struct part) pieces; /* earliest first; empty unless there are several */
	VECTOR(struct issued_write) writes_since; /* of a flush whose end is not traced */
	bool requeued;				  /* and not yet issued again */
	bool flush_follows;			  /* it asked for FUA of a disk that has none */
};

struct pending_table {
	struct map places;
	size_t count;
};

/* NULL when out of memory. */
struct pending *pending_new(const struct request *request);
void pending_free(struct pending *pending);
DEFINE_CLEANUP(struct pending *, pending_free)

struct pending_table pending_table_new(void);
void pending_table_free(struct pending_table *table);

/* Takes over `pending`, even on failure. */
MUST_CHECK struct error *pending_put(struct pending_table *table, struct pending *pending);
/* The oldest at a place, or at the request's place; or NULL. */
struct pending *pending_at(const struct pending_table *table, uint8_t io_type,
			   int64_t offset_bytes);
struct pending *pending_like(const struct pending_table *table, const struct request *request);
/* How many are at the place of one that is in the table, itself included. */
size_t pending_count_beside(const struct pending_table *table, const struct pending *pending);
/* The oldest at each place, by an index below table->places.count. Walk downwards to remove. */
struct pending *pending_at_index(const struct pending_table *table, size_t index);
/* Returns `pending`, which the caller then owns. */
struct pending *pending_take(struct pending_table *table, struct pending *pending);
