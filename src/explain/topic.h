/* What the topics share: how each is run, and how it reports. */
#pragma once

#include "explain/explanation.h"
#include "explain/replay.h"
#include "query/top_n.h"

/* Of one sort in one topic. */
#define MAX_FINDINGS 3

struct table_maker {
	const char *name, *title;
	struct error *(*emit)(void *state, size_t max_rows, const struct row_sink *sink);
	struct arrangement arrangement;
	const char *types; /* that its summary selects, or NULL */
	bool is_of_awaited;
	/* With no emit, it is a summary of the rows of this table that meet the condition, if any.
	 */
	enum table_id table;
	const char *condition;
};

/* A state is zeroed, and begins with a pointer to the explanation. */
struct topic_steps {
	size_t state_size;
	void (*begin)(void *state);
	struct error *(*take)(void *state, const struct io *io);
	struct error *(*conclude)(void *state); /* adds the findings and notes */
	void (*release)(void *state);
	const struct table_maker *tables; /* ends with one that has no name */
	look_ahead_step *look_ahead;
};

extern const struct topic_steps waits_topic, stalls_topic, flushes_topic, pattern_topic,
	writes_topic, idle_topic, kernel_threads_topic;

/* Zeroed, and freed with the explanation. If it is NULL, the explanation has an error. */
static inline void *topic_array(struct explanation *explanation, size_t count, size_t size)
{
	struct error *error = vector_reserve(&explanation->arrays, explanation->arrays.count + 1);
	void *array = error ? NULL : calloc(count, size);
	if (array)
		explanation->arrays.items[explanation->arrays.count++] = array;
	else
		explanation->error =
			error_first(explanation->error, error ? error : error_no_memory());
	return array;
}

/* Text that lasts as long as the explanation. */
PRINTF_LIKE(2) const char *phrase(struct explanation *explanation, const char *format, ...);
/* Such as "1 read" or "2,000 reads". */
const char *counted(struct explanation *explanation, int64_t count, const char *noun);
const char *percent_text(struct explanation *explanation, double part, double whole);
/* Such as "1.250 s". */
const char *instant_text(struct explanation *explanation, int64_t time_ns);
/* Names for a sentence, which are never NULL. */
const char *process_text(struct explanation *explanation, uint32_t process);
const char *disk_text(struct explanation *explanation, uint16_t disk);
const char *disk_subject(struct explanation *explanation, uint16_t disk); /* begins a sentence */
const char *place_text(struct explanation *explanation, uint32_t place);
/* A name that could pass for a number is quoted, after `noun` if there is one. */
const char *name_text(struct explanation *explanation, const char *noun, const char *name);
const char *io_noun(enum io_type type);
const char *io_preposition(enum io_type type);

/* Begins a sentence. */
const char *owners_text(struct explanation *explanation, const struct owners *owners);

/* The pointer lasts until the next is added. Its summary begins with the user's selection. */
MUST_CHECK struct error *finding_add(struct explanation *explanation, struct finding model,
				     struct finding **finding);
/* Adds a sentence to the evidence. */
PRINTF_LIKE(2) void add_evidence(struct finding *finding, const char *format, ...);
/* Says what the process is, if it is a kernel thread, or one of several of its name. */
void describe_process(struct finding *finding, uint32_t process);
/* For a finding that rests on I/O being absent. */
void describe_losses(struct finding *finding);

/* These narrow a selection to what the trace calls exactly this. */
MUST_CHECK struct error *select_equal(struct selection *selection, const char *column,
				      const char *text);
MUST_CHECK struct error *select_name(struct selection *selection, enum criterion criterion,
				     const char *column, const char *text);
MUST_CHECK struct error *select_process(struct explanation *explanation,
					struct selection *selection, uint32_t process);
MUST_CHECK struct error *select_place(struct explanation *explanation, struct selection *selection,
				      uint32_t place, enum io_kind kind);
MUST_CHECK struct error *select_processes(struct explanation *explanation,
					  struct selection *selection, const uint32_t *processes,
					  size_t count);
MUST_CHECK struct error *select_types(struct selection *selection, const char *types);
/* Replaces it with all that completed on a disk from one instant to another, both included. */
MUST_CHECK struct error *select_period(struct explanation *explanation, struct selection *selection,
				       uint16_t disk, int64_t from_ns, int64_t to_ns);

static inline struct cell ratio_cell(double part, double whole)
{
	return whole > 0 ? real_cell(part / whole) : (struct cell){ CELL_BLANK };
}

/* As the trace has it; NULL if it is unknown. */
static inline const char *process_label(const struct explanation *explanation, uint32_t process)
{
	return explanation->names.processes.items[process].label;
}

static inline struct cell process_cell(const struct explanation *explanation, uint32_t process)
{
	return text_cell(process_label(explanation, process));
}

static inline struct cell place_cell(const struct explanation *explanation, uint32_t place)
{
	return text_cell(place_label(&explanation->names, place));
}

#define BEGIN_TABLE(sink, fields) (sink)->begin((sink)->target, (fields), ARRAY_SIZE(fields))
#define EMIT_ROW(sink, ...) \
	(sink)->row((sink)->target, &(struct row){ (const struct cell[]){ __VA_ARGS__ } })
