/*
 * All that decides a wait's group is in its context. So one scan sums the contexts, those are
 * judged and grouped, and a second scan works out what depends on the waits' times.
 */
#include "explain/wait_groups.h"

#include <ctype.h>

#include "analysis/renaming.h"
#include "base/text.h"

#define LABELS                                                                            \
	(BIT(LABEL_REASON) | BIT(LABEL_STATE) | BIT(LABEL_RELATION) | BIT(LABEL_PARENT) | \
	 BIT(LABEL_PROCESS_NAME) | BIT(LABEL_THREAD_NAME) | BIT(LABEL_CGROUP) |           \
	 BIT(LABEL_CULPRIT_THREAD) | BIT(LABEL_CULPRIT_PATH) | BIT(LABEL_CULPRIT_WORK) |  \
	 BIT(LABEL_ROLE))
#define FIELDS                                                                      \
	(BIT(IO_TIME) | BIT(WAIT_TIME) | BIT(WAIT_COUNT) | BIT(WAIT_CULPRIT_TIME) | \
	 BIT(WAIT_CULPRIT_SIZE))
#define MIN_ORDINARY_NS (200 * NS_PER_MS)
#define MIN_AVERAGE_NS (20 * NS_PER_MS)

/* A row, with any number that only damage could give taken out. */
struct sleep {
	int64_t start_ns, end_ns, wait_ns, count;
	int64_t culprit_ns, culprit_bytes;
};

static struct sleep sleep_of(const struct io_row *row)
{
	const int64_t *field = row->field;
	int64_t end_ns = plausible(field[IO_TIME], -FARTHEST, FARTHEST, 0);
	int64_t wait_ns = plausible(field[WAIT_TIME], 0, LONGEST_NS, 0);
	return (struct sleep){ end_ns - wait_ns,
			       end_ns,
			       wait_ns,
			       plausible(field[WAIT_COUNT], 1, UINT32_MAX, 1),
			       plausible(field[WAIT_CULPRIT_TIME], 0, wait_ns, 0),
			       plausible(field[WAIT_CULPRIT_SIZE], 0, FARTHEST, 0) };
}

/*
 * The culprit held it up for longer than its own I/O did, and than all that is unexplained. The
 * rest was therefore lost to third parties.
 */
static int64_t lost_to_others_ns(const struct sleep *sleep)
{
	return MAX(sleep->culprit_ns,
		   sleep->culprit_ns ? sleep->wait_ns - 2 * sleep->culprit_ns : 0);
}

static struct error *scan_waits(const struct waits *waits, int64_t first_id, int64_t last_id,
				struct error *(*visit)(void *target, const struct io_row *row),
				void *target)
{
	const struct filter *filter = waits->filters.list.items;
	struct scan scan = filter_scan(filter);
	scan.first_id = first_id;
	scan.last_id = last_id;
	scan.fields = FIELDS;
	scan.backwards = true;
	scan.visit = visit;
	scan.target = target;
	return trace_scan(filter->source->trace, &scan);
}

static int work_number(const char *word)
{
	for (int work = IO_READ; word && work <= CULPRIT_FROZE; work++) {
		if (strcmp(word, culprit_work_name(work)) == 0)
			return work;
	}
	return 0;
}

static bool is_program(const struct label_names *names, size_t context)
{
	uint32_t process = names->contexts[context].process;
	const struct named_process *named = &names->processes.items[process];
	const char *parent = context_text(names, LABEL_PARENT, context);
	bool is_kernels = named->kernel_thread ||
			  (!named->command_line && parent && strcmp(parent, "kthreadd (2)") == 0);
	return process != NO_PROCESS && !is_kernels && strcmp(named->name, "ioledger") != 0 &&
	       !text_starts_with(named->name, "ioledger-");
}

static void read_contexts(struct waits *waits)
{
	const struct label_names *names = &waits->explanation->names;
	for (size_t id = 0; id < names->source->facts->context_count; id++) {
		struct context_waits *context = &waits->contexts[id];
		context->reason = word_number(context_text(names, LABEL_REASON, id),
					      wait_reason_names, REASON_COUNT);
		context->state = word_number(context_text(names, LABEL_STATE, id), wait_state_names,
					     WAIT_STATE_COUNT);
		context->relation = word_number(context_text(names, LABEL_RELATION, id),
						relation_names, RELATION_COUNT);
		context->work = work_number(context_text(names, LABEL_CULPRIT_WORK, id));
		context->is_of_program = is_program(names, id);
	}
}

static struct error *sum_context(void *target, const struct io_row *row)
{
	struct waits *waits = target;
	const struct label_names *names = &waits->explanation->names;
	struct context_waits *context = &waits->contexts[row->field[IO_CONTEXT]];
	if (!context->is_of_program)
		return NULL;
	struct sleep sleep = sleep_of(row);
	add_capped(&context->culprit_ns, sleep.culprit_ns);
	if (!filter_admits(waits->filters.list.items, row))
		return NULL;
	uint32_t process = names->contexts[row->field[IO_CONTEXT]].process;
	add_capped(&waits->program_wait_ns[names->processes.items[process].program], sleep.wait_ns);
	add_capped(&waits->count, sleep.count);
	add_capped(&waits->wait_ns, sleep.wait_ns);
	if (context->state == WAIT_SUMMED)
		return NULL;
	waits->longest_ns = MAX(waits->longest_ns, sleep.wait_ns);
	context->count++;
	add_capped(&context->wait_ns, sleep.wait_ns);
	add_capped(&context->lost_ns, lost_to_others_ns(&sleep));
	return NULL;
}

struct grouper {
	struct waits *waits;
	const struct label_names *names;
	struct rivals rivals;
	struct pool pools;  /* their names */
	struct map losses;  /* by the key of a group: the time lost to others */
	struct map numbers; /* by the same */
};

/* Where a part of it is zero, the group has any. */
struct group_key {
	uint32_t cause;
	struct task waiter, culprit;
};

static struct error *make_task(struct grouper *grouper, uint32_t process, const char *thread,
			       size_t length, uint32_t tid, struct task *task)
{
	while (length && isdigit((unsigned char)thread[length - 1]))
		length--;
	int64_t pool;
	TRY(pool_add_bytes(&grouper->pools, thread ? thread : "", length, &pool));
	*task = (struct task){ grouper->names->processes.items[process].program, process, pool + 1,
			       tid };
	return NULL;
}

static struct error *find_waiter(struct grouper *grouper, size_t id, struct task *task)
{
	const struct io_context *context = &grouper->names->contexts[id];
	const char *thread = context_text(grouper->names, LABEL_THREAD_NAME, id);
	return make_task(grouper, context->process, thread, thread ? strlen(thread) : 0,
			 context->thread, task);
}

uint32_t id_in_label(const char *label)
{
	const char *bracket = label ? strrchr(label, '(') : NULL;
	return bracket ? strtoul(bracket + 1, NULL, 10) : 0;
}

static struct error *find_culprit(struct grouper *grouper, size_t id, struct task *task)
{
	const char *thread = context_text(grouper->names, LABEL_CULPRIT_THREAD, id);
	return make_task(grouper, grouper->names->culprits[id], thread,
			 thread ? length_without_pid(thread) : 0, id_in_label(thread), task);
}

/* A chain that ends at a thread that works for others has not reached whoever is behind it. */
static bool has_rival(const struct grouper *grouper, size_t id)
{
	const struct context_waits *context = &grouper->waits->contexts[id];
	uint32_t culprit = grouper->names->culprits[id];
	bool is_agent =
		kernel_threads[grouper->names->processes.items[culprit].kernel_thread].is_agent;
	return context->relation >= RELATION_SIBLING && culprit != NO_PROCESS &&
	       (!is_agent || context->work == IO_DISCARD || context->work == IO_ZEROES);
}

static struct error *weigh_context(struct grouper *grouper, size_t id)
{
	const struct context_waits *context = &grouper->waits->contexts[id];
	struct task task, culprit;
	if (!context->bytes && !context->culprit_ns)
		return NULL;
	TRY(find_waiter(grouper, id, &task));
	TRY(rivals_add_load(&grouper->rivals, task, context->bytes));
	/* Whoever freezes a file system first waits for its writers, which is no fault of theirs.
	 */
	if (!has_rival(grouper, id) || context->work == CULPRIT_FROZE)
		return NULL;
	TRY(find_culprit(grouper, id, &culprit));
	return rivals_add_loss(&grouper->rivals, task, culprit, context->culprit_ns,
			       context->reason == REASON_LOCK);
}

/* Threads are told apart only from their siblings. */
static struct task kin_of(struct task task, bool is_sibling)
{
	return is_sibling ? (struct task){ task.program, task.process, task.pool } :
			    (struct task){ task.program };
}

static struct task alone(struct task task, bool is_sibling)
{
	return is_sibling ? task : (struct task){ task.program, task.process };
}

struct placing {
	struct group_key key;
	struct group_key own_key; /* for CAUSE_OTHERS: with this one culprit */
	bool is_bulk;
};

static struct error *place_context(struct grouper *grouper, size_t id, struct placing *placing)
{
	const struct context_waits *context = &grouper->waits->contexts[id];
	struct task waiter, culprit;
	TRY(find_waiter(grouper, id, &waiter));
	TRY(find_culprit(grouper, id, &culprit));
	bool is_rivalry = has_rival(grouper, id), is_sibling = waiter.process == culprit.process;
	enum standing standing = !is_rivalry ? STANDING_PEER :
				 context->work == CULPRIT_FROZE ?
					       STANDING_VICTIM :
					       rivals_judge(&grouper->rivals, waiter, culprit);
	*placing = (struct placing){ { CAUSE_UNKNOWN, { waiter.program } },
				     .is_bulk = standing == STANDING_BULK_VICTIM };
	struct group_key *key = &placing->key;
	if (context->reason == REASON_IO_MAX) {
		key->cause = CAUSE_LIMIT;
	} else if (context->reason == REASON_SWAP || context->reason == REASON_RECLAIM) {
		*key = (struct group_key){ CAUSE_MEMORY };
	} else if (standing <= STANDING_BULK_VICTIM) {
		*key = (struct group_key){ CAUSE_OTHERS, kin_of(waiter, is_sibling),
					   kin_of(culprit, is_sibling) };
		placing->own_key =
			(struct group_key){ CAUSE_OTHERS, key->waiter, alone(culprit, is_sibling) };
	} else if (standing == STANDING_AGGRESSOR) {
		key->cause = CAUSE_OWN_VICTIMS;
	} else if (is_rivalry) {
		*key = (struct group_key){ CAUSE_PEERS,
					   { MIN(waiter.program, culprit.program) },
					   { MAX(waiter.program, culprit.program) } };
	} else if (context->relation == RELATION_SELF) {
		key->cause = CAUSE_SELF;
	}
	return NULL;
}

static struct error *add_loss(struct grouper *grouper, const struct group_key *key, int64_t time_ns)
{
	int64_t *sum_ns = map_put(&grouper->losses, key, NULL);
	if (!sum_ns)
		return error_no_memory();
	add_capped(sum_ns, time_ns);
	return NULL;
}

static struct error *sum_loss(struct grouper *grouper, size_t id)
{
	const struct context_waits *context = &grouper->waits->contexts[id];
	struct placing placing;
	if (!context->count)
		return NULL;
	TRY(place_context(grouper, id, &placing));
	if (placing.key.cause != CAUSE_OTHERS)
		return NULL;
	TRY(add_loss(grouper, &placing.key, context->lost_ns));
	return placing.own_key.culprit.tid || !placing.own_key.culprit.pool ?
		       add_loss(grouper, &placing.own_key, context->lost_ns) :
		       NULL;
}

/* Culprits of one name are one group, unless one of them stands out, as a checkpointer does. */
static struct error *join_group(struct grouper *grouper, size_t id)
{
	struct waits *waits = grouper->waits;
	struct context_waits *context = &waits->contexts[id];
	struct placing placing;
	if (!context->count)
		return NULL;
	TRY(place_context(grouper, id, &placing));
	const int64_t *all_ns = map_get(&grouper->losses, &placing.key);
	const int64_t *own_ns = map_get(&grouper->losses, &placing.own_key);
	bool stands_out = all_ns && own_ns && *own_ns >= *all_ns / 3 * 2;
	uint32_t *number =
		map_put(&grouper->numbers, stands_out ? &placing.own_key : &placing.key, NULL);
	if (!number)
		return error_no_memory();
	if (!*number) {
		TRY(vector_push(&waits->groups, (struct wait_group){ placing.key.cause }));
		*number = waits->groups.count;
	}
	context->group = *number;
	if (placing.is_bulk)
		add_capped(&waits->groups.items[*number - 1].bulk_ns, context->lost_ns);
	return NULL;
}

static struct error *run_grouper(struct grouper *grouper)
{
	static struct error *(*const steps[])(struct grouper *, size_t) = { weigh_context, sum_loss,
									    join_group };
	for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
		for (size_t id = 0; id < grouper->names->source->facts->context_count; id++)
			TRY(steps[step](grouper, id));
	}
	return NULL;
}

static struct error *group_contexts(struct waits *waits)
{
	struct grouper grouper = { waits, &waits->explanation->names, rivals_empty(),
				   .losses = MAP_OF(struct group_key, int64_t),
				   .numbers = MAP_OF(struct group_key, uint32_t) };
	struct error *error = run_grouper(&grouper);
	rivals_free(&grouper.rivals);
	pool_free(&grouper.pools);
	map_free(&grouper.losses);
	map_free(&grouper.numbers);
	return error;
}

/* Of waits that overlap, the one that saw the most is counted. */
static void count_bytes(struct wait_group *group, const struct sleep *sleep)
{
	if (!sleep->culprit_bytes)
		return;
	bool overlaps = group->bytes && sleep->end_ns > group->counted.start_ns;
	int64_t replaced_bytes = overlaps ? group->counted.bytes : 0;
	group->has_overlaps |= overlaps;
	if (sleep->culprit_bytes <= replaced_bytes)
		return;
	add_capped(&group->bytes, sleep->culprit_bytes - replaced_bytes);
	group->counted.start_ns = sleep->start_ns;
	group->counted.bytes = sleep->culprit_bytes;
}

static struct error *add_to_group(void *target, const struct io_row *row)
{
	struct waits *waits = target;
	const struct context_waits *context = &waits->contexts[row->field[IO_CONTEXT]];
	if (!context->group || !filter_admits(waits->filters.list.items, row))
		return NULL;
	struct wait_group *group = &waits->groups.items[context->group - 1];
	struct sleep sleep = sleep_of(row);
	if (!group->count++)
		group->first_ns = group->last_ns = sleep.end_ns;
	int64_t lost_ns = group->cause == CAUSE_OTHERS ? lost_to_others_ns(&sleep) : sleep.wait_ns;
	int64_t elapsed_ns = MAX(MIN(sleep.end_ns, group->first_ns) - sleep.start_ns, 0);
	group->first_ns = MIN(group->first_ns, sleep.start_ns);
	add_capped(&group->elapsed_ns, elapsed_ns);
	add_capped(&group->wait_ns, sleep.wait_ns);
	add_capped(&group->culprit_ns, sleep.culprit_ns);
	add_capped(&group->lost_ns, lost_ns);
	if (TAKE_VALUE(group->second, sleep.end_ns / NS_PER_S) != sleep.end_ns / NS_PER_S)
		group->second_ns = 0;
	add_capped(&group->second_ns, MIN(lost_ns, elapsed_ns));
	group->worst_second_ns = MAX(group->worst_second_ns, MAX(group->second_ns, lost_ns));
	group->has_unfinished |= context->state == WAIT_UNFINISHED;
	group->has_partial |= context->state == WAIT_PARTIAL;
	count_bytes(group, &sleep);
	if (sleep.wait_ns >= group->longest.wait_ns)
		group->longest =
			(struct one_wait){ row->field[IO_CONTEXT], sleep.start_ns, sleep.wait_ns,
					   place_of(&waits->explanation->names, row) };
	return NULL;
}

struct error *group_waits(struct waits *waits)
{
	const struct filter *filter = waits->filters.list.items;
	TRY(dataset_load_labels(waits->explanation->dataset, LABELS));
	read_contexts(waits);
	TRY(scan_waits(waits, filter->first_id, filter->last_id, sum_context, waits));
	TRY(group_contexts(waits));
	return scan_waits(waits, filter->first_id, filter->last_id, add_to_group, waits);
}

uint32_t group_program(const struct waits *waits, const struct wait_group *group)
{
	const struct label_names *names = &waits->explanation->names;
	return names->processes.items[names->contexts[group->longest.context].process].program;
}

/* A little now and then adds up in a long trace, and stalls nobody. */
bool is_notable(const struct waits *waits, const struct wait_group *group)
{
	int64_t all_ns = waits->program_wait_ns[group_program(waits, group)];
	bool is_ordinary = group->cause == CAUSE_SELF || group->cause == CAUSE_PEERS;
	if (is_ordinary && group->lost_ns < MIN_ORDINARY_NS)
		return false;
	return group->worst_second_ns >= MIN_WAITED_NS ||
	       (group->lost_ns >= MAX(MIN_WAITED_NS, all_ns / 2) &&
		group->lost_ns / group->count >= MIN_AVERAGE_NS);
}

struct error *divide_group(const struct waits *waits, const struct wait_group *group,
			   enum label label, const struct portion *within,
			   struct portions *portions)
{
	const struct source *source = waits->explanation->names.source;
	int64_t *const *labels = source->labels.values;
	AUTO_MAP struct map sums = MAP_OF(int64_t, struct portion);
	for (size_t id = 0; id < source->facts->context_count; id++) {
		if (!is_in_group(waits, id, group) ||
		    (within && labels[within->label][id] != within->value))
			continue;
		struct portion *portion = map_put(&sums, &labels[label][id], NULL);
		if (!portion)
			return error_no_memory();
		if (!portion->count)
			*portion = (struct portion){ label, labels[label][id], id };
		portion->count += waits->contexts[id].count;
		add_capped(&portion->wait_ns, waits->contexts[id].wait_ns);
	}
	RANK(longest, MAX_PORTIONS, i, sums.count, true,
	     ((const struct portion *)map_value_at(&sums, i))->wait_ns);
	*portions = (struct portions){ .count = (int64_t)sums.count };
	struct portion *next = portions->first;
	for_each_ranked(ranked, &longest)
		*next++ = *(const struct portion *)map_value_at(&sums, ranked->index);
	return NULL;
}

struct sleeper {
	const struct label_names *names;
	uint32_t process;
	int64_t from_ns, to_ns; /* of what is left of the period */
	int64_t asleep_ns;
};

static struct error *add_sleep(void *target, const struct io_row *row)
{
	struct sleeper *sleeper = target;
	if (sleeper->names->contexts[row->field[IO_CONTEXT]].process != sleeper->process)
		return NULL;
	struct sleep sleep = sleep_of(row);
	int64_t from_ns = MAX(sleep.start_ns, sleeper->from_ns);
	sleeper->asleep_ns += MAX(MIN(sleep.end_ns, sleeper->to_ns) - from_ns, 0);
	sleeper->to_ns = MIN(sleeper->to_ns, from_ns);
	return NULL;
}

struct error *time_asleep(const struct waits *waits, uint32_t process, int64_t from_ns,
			  int64_t to_ns, int64_t *asleep_ns)
{
	const struct label_names *names = &waits->explanation->names;
	struct sleeper sleeper = { names, process, from_ns, to_ns };
	int64_t first_id;
	TRY(trace_find_time(names->source->trace, TABLE_IO_WAIT, from_ns, &first_id));
	TRY(scan_waits(waits, first_id, names->source->facts->last_ids[TABLE_IO_WAIT], add_sleep,
		       &sleeper));
	*asleep_ns = sleeper.asleep_ns;
	return NULL;
}
