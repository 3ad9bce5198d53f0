/* What the topics share: how each is run, and how it reports. */
#pragma once

#include "explain/explain.h"
#include "explain/replay.h"

/* Of one sort in one topic. */
#define MAX_FINDINGS 3

struct inquiry {
	struct explanation *explanation;
	const struct selection *selection;
	enum topic topic; /* that was asked for */
	struct dataset *dataset;
	bool has_calls; /* and the selection can be applied to them */
	struct filters filters;
	struct roles roles;
	int64_t span_ns; /* of the selected range of time */
	bool is_lossy;	 /* so the absence of I/O proves nothing */
	void *states[TOPIC_COUNT + 1];
	struct pool texts;
	/* The first failure in wording a finding. Kept here, so that prose reads as prose. */
	struct error *error;
};

struct table_maker {
	const char *name, *title;
	struct error *(*emit)(void *state, size_t max_rows, const struct row_sink *sink);
	struct arrangement arrangement;
	const char *types; /* that its summary selects, or NULL */
	bool is_of_awaited;
	const char *calls; /* a condition on file_io: the table is then its summary, with no emit */
};

/* A state is zeroed, and begins with a pointer to the inquiry. */
struct examiner {
	size_t state_size;
	struct error *(*begin)(void *state);
	struct error *(*take)(void *state, const struct io *io);
	struct error *(*conclude)(void *state); /* adds the findings and notes */
	void (*release)(void *state);
	const struct table_maker *tables; /* ends with one that has no name */
};

extern const struct examiner stalls_examiner, flushes_examiner, pattern_examiner, writes_examiner,
	idle_examiner, kernel_threads_examiner;

/* Text that lasts as long as the explanation. */
PRINTF_LIKE(2) const char *phrase(struct inquiry *inquiry, const char *format, ...);
/* Such as "1 read" or "2,000 reads". */
const char *counted(struct inquiry *inquiry, int64_t count, const char *noun);
const char *percent_text(struct inquiry *inquiry, double part, double whole);
/* Such as "1.250 s". */
const char *instant_text(struct inquiry *inquiry, int64_t time_ns);
/* Names for a sentence, which are never NULL. */
const char *process_text(struct inquiry *inquiry, uint32_t process);
const char *disk_text(struct inquiry *inquiry, uint16_t disk);
const char *disk_subject(struct inquiry *inquiry, uint16_t disk); /* begins a sentence */
const char *place_text(struct inquiry *inquiry, uint32_t number);
/* A name that could pass for a number is quoted, after `noun` if there is one. */
const char *name_text(struct inquiry *inquiry, const char *noun, const char *name);
const char *io_noun(enum io_type type);
const char *io_preposition(enum io_type type);

/* The pointer lasts until the next is added. Its summary begins with the user's selection. */
MUST_CHECK struct error *finding_add(struct inquiry *inquiry, struct finding model,
				     struct finding **finding);
/* Adds a sentence to the evidence. */
PRINTF_LIKE(3)
void testify(struct inquiry *inquiry, struct finding *finding, const char *format, ...);
/* Says what the process is, if it is a kernel thread, or one of several of its name. */
void testify_to_process(struct inquiry *inquiry, struct finding *finding, uint32_t process);
/* For a finding that rests on I/O being absent. */
void testify_to_losses(struct inquiry *inquiry, struct finding *finding);

/* These narrow a selection to what the trace calls exactly this. */
MUST_CHECK struct error *select_process(struct inquiry *inquiry, struct selection *selection,
					uint32_t process);
MUST_CHECK struct error *select_place(struct inquiry *inquiry, struct selection *selection,
				      uint32_t number);
MUST_CHECK struct error *select_processes(struct inquiry *inquiry, struct selection *selection,
					  const uint32_t *processes, size_t count);
MUST_CHECK struct error *select_types(struct selection *selection, const char *types);
/* Replaces it with all that completed on a disk from one instant to another, both included. */
MUST_CHECK struct error *select_window(struct inquiry *inquiry, struct selection *selection,
				       uint16_t disk, int64_t from_ns, int64_t to_ns);

static inline struct cell ratio_cell(double part, double whole)
{
	return whole > 0 ? real_cell(part / whole) : (struct cell){ CELL_BLANK };
}

/* As the trace has it; NULL if it is unknown. */
static inline const char *process_label(const struct inquiry *inquiry, uint32_t process)
{
	return inquiry->roles.processes.items[process].label;
}

static inline struct cell process_cell(const struct inquiry *inquiry, uint32_t process)
{
	return text_cell(process_label(inquiry, process));
}

static inline struct cell place_cell(const struct inquiry *inquiry, uint32_t place)
{
	return text_cell(place_label(&inquiry->roles.places.items[place]));
}

#define BEGIN_TABLE(sink, fields) (sink)->begin((sink)->target, (fields), ARRAY_SIZE(fields))
#define EMIT_ROW(sink, ...) \
	(sink)->row((sink)->target, &(struct row){ (const struct cell[]){ __VA_ARGS__ } })
