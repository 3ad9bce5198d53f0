/* Who slept on storage, for what, and behind whom. */
#include "explain/waits.h"

#include "explain/swapping.h"
#include "explain/wait_findings.h"

#define MAX_ACCUSATIONS 10

/* What the notable groups make of a process. */
enum wait_role {
	ROLE_WAITER = 1,
	ROLE_RIVAL = 2, /* a victim, or one of equals */
	ROLE_CULPRIT = 4,
};

static void begin(void *state)
{
	struct waits *waits = state;
	struct explanation *explanation = waits->explanation;
	size_t process_count = explanation->names.processes.count;
	waits->contexts = topic_array(explanation, explanation->names.source->facts->context_count,
				      sizeof(*waits->contexts));
	waits->program_wait_ns = topic_array(explanation, process_count, sizeof(int64_t));
	waits->leading_groups = topic_array(explanation, process_count, sizeof(uint32_t));
	waits->swapped = topic_array(explanation, process_count, sizeof(*waits->swapped));
	waits->roles = topic_array(explanation, process_count, sizeof(*waits->roles));
}

static struct error *take(void *state, const struct io *io)
{
	struct waits *waits = state;
	waits->contexts[io->context.id].bytes += io->size_bytes;
	take_swapping(waits, io);
	return NULL;
}

static void assign_roles(struct waits *waits)
{
	const struct label_names *names = &waits->explanation->names;
	for (size_t id = 0; id < names->source->facts->context_count; id++) {
		uint32_t number = waits->contexts[id].group;
		const struct wait_group *group = number ? &waits->groups.items[number - 1] : NULL;
		if (!group || !is_notable(waits, group))
			continue;
		uint8_t *role = &waits->roles[names->contexts[id].process];
		*role |= group->cause == CAUSE_OWN_VICTIMS ? ROLE_CULPRIT :
			 group->cause == CAUSE_OTHERS || group->cause == CAUSE_PEERS ?
							     ROLE_WAITER | ROLE_RIVAL :
							     ROLE_WAITER;
		if (group->cause == CAUSE_OTHERS)
			waits->roles[names->culprits[id]] |= ROLE_CULPRIT;
	}
}

static bool names_a_cause(const struct wait_group *group)
{
	return group->cause <= CAUSE_MEMORY;
}

static void find_leading_groups(struct waits *waits)
{
	vector_for_each(group, &waits->groups) {
		if (group->cause == CAUSE_OWN_VICTIMS || !is_notable(waits, group))
			continue;
		uint32_t *number = &waits->leading_groups[group_program(waits, group)];
		const struct wait_group *leader =
			*number ? &waits->groups.items[*number - 1] : NULL;
		if (!leader || (names_a_cause(group) != names_a_cause(leader) ?
					names_a_cause(group) :
					group->lost_ns > leader->lost_ns))
			*number = group - waits->groups.items + 1;
	}
}

/* Beside a program's stall, an overview has no room for its everyday waits. */
static bool is_reported(const struct waits *waits, const struct wait_group *group)
{
	if (!is_notable(waits, group))
		return false;
	const struct wait_group *leader =
		&waits->groups.items[waits->leading_groups[group_program(waits, group)] - 1];
	bool is_larger_stall = group->cause == CAUSE_UNKNOWN &&
			       group->longest.wait_ns > MAX(leader->longest.wait_ns, NS_PER_S);
	return waits->explanation->topic != EVERY_TOPIC || names_a_cause(group) ||
	       group == leader || is_larger_stall;
}

static struct error *report_nothing(struct waits *waits)
{
	struct explanation *explanation = waits->explanation;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){ TOPIC_WAITS, "no-wait", CONCERN_NONE,
				  .headline = "No wait on storage stands out.",
				  .arrangement = { "process,reason",
						   "count,wait_time,wait_time:share", .top = 5 } },
		&finding));
	add_evidence(finding, "In %s, programs had %s%s.",
		     format_duration(explanation->span_ns).text,
		     waits->count ? counted(explanation, waits->count, "wait") : "no wait",
		     waits->count ? phrase(explanation, ", of %s together",
					   format_duration(waits->wait_ns).text) :
				    "");
	if (waits->longest_ns)
		add_evidence(finding, "The longest took %s.",
			     format_duration(waits->longest_ns).text);
	else if (waits->count)
		add_evidence(finding, "All were under the recording's --wait-threshold.");
	int64_t in_turn_ns = 0;
	vector_for_each(group, &waits->groups)
		add_capped(&in_turn_ns, group->cause == CAUSE_OWN_VICTIMS ? group->wait_ns : 0);
	if (in_turn_ns >= MIN_WAITED_NS)
		add_evidence(finding, "For %s, the waiter was behind those that it held up itself.",
			     format_duration(in_turn_ns).text);
	return NULL;
}

/* A bulk writer comes after its victims, however much it lost. */
static int64_t rank_of(const struct wait_group *group)
{
	return group->lost_ns - (group->bulk_ns > group->lost_ns / 2 ? FARTHEST : 0);
}

static struct error *report_cause(struct waits *waits, enum wait_cause cause, bool *has_found)
{
	const struct wait_group *groups = waits->groups.items;
	RANK(worst, cause == CAUSE_OTHERS ? MAX_ACCUSATIONS : MAX_FINDINGS, i, waits->groups.count,
	     groups[i].cause == cause && is_reported(waits, &groups[i]), rank_of(&groups[i]));
	for_each_ranked(group, &worst)
		TRY(report_group(waits, &groups[group->index]));
	*has_found = worst.count;
	return NULL;
}

static struct error *conclude(void *state)
{
	struct waits *waits = state;
	struct explanation *explanation = waits->explanation;
	size_t earlier_count = explanation->findings.count;
	TRY(filters_make(explanation->dataset, &explanation->wait_selection, &waits->filters));
	TRY(group_waits(waits));
	assign_roles(waits);
	find_leading_groups(waits);
	for (enum wait_cause cause = 0; cause < CAUSE_OWN_VICTIMS; cause++) {
		bool has_found = false;
		TRY(report_cause(waits, cause, &has_found));
		if (cause == CAUSE_MEMORY && !has_found && !explanation->selects_only_waits)
			TRY(report_swapping(waits));
	}
	return explanation->findings.count == earlier_count ? report_nothing(waits) : NULL;
}

static void release(void *state)
{
	struct waits *waits = state;
	filters_free(&waits->filters);
	vector_free(&waits->groups);
}

const struct topic_steps waits_topic = {
	sizeof(struct waits),
	begin,
	take,
	conclude,
	release,
	(const struct table_maker[]){
		{ "reasons", "Who waited, and for what",
		  .arrangement = { "process,reason", "count,wait_time,wait_time:max", "-wait_time",
				   .inner_top = 3 },
		  .table = TABLE_IO_WAIT },
		{ "culprits", "Whose work other threads waited behind",
		  .arrangement = { "culprit,process", "count,wait_time,wait_time:max,culprit_time",
				   "-culprit_time", .inner_top = 3 },
		  .table = TABLE_IO_WAIT, .condition = "relation IN ('sibling', 'other')" },
		{ NULL },
	},
};

struct error *waited_in_period(struct explanation *explanation, uint32_t process, int64_t from_ns,
			       int64_t to_ns, int64_t *waited_ns)
{
	const struct waits *waits = explanation->states[TOPIC_WAITS];
	*waited_ns = UNKNOWN;
	return waits ? time_asleep(waits, process, from_ns, to_ns, waited_ns) : NULL;
}

/* The finding of the waits that matters most, if any tells of a waiter. */
static const struct finding *worst_wait(const struct explanation *explanation)
{
	vector_for_each(finding, &explanation->findings) {
		if (finding->blame.victim)
			return finding;
	}
	return NULL;
}

static bool is_superseded(const struct waits *waits, const struct finding *finding)
{
	const struct explanation *explanation = waits->explanation;
	int roles = waits->roles[finding->waiter];
	bool is_overview = explanation->topic == EVERY_TOPIC;
	/* Waits under the threshold have no culprit, so the disk's side may still show one. */
	if (strcmp(finding->name, "neighbour") == 0)
		return roles & (is_overview ? ROLE_CULPRIT | ROLE_RIVAL : ROLE_CULPRIT);
	if (!is_overview)
		return false;
	if (finding->concern == CONCERN_NONE)
		return true;
	return finding->has_waiter &&
	       (roles || finding->waiter == NO_PROCESS ||
		explanation->names.processes.items[finding->waiter].kernel_thread);
}

static void amend(const struct waits *waits, struct finding *finding, const char *worst)
{
	if (finding->concern == CONCERN_NONE) {
		finding->headline = "No I/O was slow at the disk, but threads waited for storage.";
		add_evidence(finding, "'ioledger explain waits' begins: %s", worst);
	} else if (finding->has_waiter && waits->roles[finding->waiter] & ROLE_CULPRIT) {
		add_evidence(finding, "It held others up: see 'ioledger explain waits'.");
	}
}

void reconcile_with_waits(struct explanation *explanation)
{
	const struct waits *waits = explanation->states[TOPIC_WAITS];
	const struct finding *worst = worst_wait(explanation);
	const char *headline = worst ? worst->headline : NULL;
	size_t kept = 0;
	vector_for_each(finding, &explanation->findings) {
		bool is_judged = headline && finding->topic == TOPIC_STALLS;
		if ((is_judged && is_superseded(waits, finding)) ||
		    (finding->topic == TOPIC_WAITS && explanation->topic == TOPIC_STALLS)) {
			selection_free(&finding->selection);
			continue;
		}
		if (is_judged)
			amend(waits, finding, headline);
		explanation->findings.items[kept++] = *finding;
	}
	explanation->findings.count = kept;
}
