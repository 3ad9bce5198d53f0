#include "explain/wait_findings.h"

#include "base/text.h"
#include "explain/latencies.h"
#include "explain/swapping.h"
#include "explain/wait_advice.h"

#define CHIEFLY ", chiefly"
#define WAIT_COLUMNS "count,wait_time,wait_time:max"

/* What follows "waited", for one wait and for several. */
static const char *const reason_texts[REASON_COUNT][2] = {
	[REASON_UNKNOWN] = { "on storage" },
	[REASON_READ] = { "for a read", "for reads" },
	[REASON_DIRECT_IO] = { "for direct I/O" },
	[REASON_WRITEBACK] = { "for writeback" },
	[REASON_FLUSH] = { "for a cache flush", "for cache flushes" },
	[REASON_JOURNAL_COMMIT] = { "for a journal commit", "for journal commits" },
	[REASON_JOURNAL_ACCESS] = { "for access to the journal" },
	[REASON_DIRTY_THROTTLE] = { "for dirty data to drain" },
	[REASON_IO_MAX] = { "for its cgroup's io.max" },
	[REASON_QUEUE] = { "for room in the disk's queue" },
	[REASON_LOCK] = { "for a lock", "for locks" },
	[REASON_FROZEN] = { "for a frozen file system" },
	[REASON_RECLAIM] = { "for memory to be reclaimed" },
	[REASON_SWAP] = { "for swap" },
	[REASON_OTHER] = { "in other storage code" },
};

/* A group, divided in each way that its finding tells of. */
struct account {
	struct explanation *explanation;
	const struct waits *waits;
	const struct wait_group *group;
	struct portions programs, roles, processes, threads, reasons;
	struct portions culprits, culprit_threads, culprit_paths, works, vias;
	const struct context_waits *lead; /* of the thread that waited most */
	bool is_sibling;
	struct {
		int64_t bytes, bytes_by_type[IO_TYPE_COUNT], direct_bytes; /* the last of writes */
	} load; /* of the first culprit, in the whole range of time */
};

static const char *portion_text(const struct account *account, const struct portion *portion)
{
	return portion->count ? pool_text(account->explanation->names.texts, portion->value) : NULL;
}

static const struct context_waits *portion_context(const struct account *account,
						   const struct portion *portion)
{
	return &account->waits->contexts[portion->context];
}

static uint32_t portion_process(const struct account *account, const struct portion *portion)
{
	return account->explanation->names.contexts[portion->context].process;
}

static uint32_t portion_culprit(const struct account *account, const struct portion *portion)
{
	return account->explanation->names.culprits[portion->context];
}

/* Whether it is known, and has so many tenths of the group's time. */
static bool has_tenths(const struct account *account, const struct portion *portion, int tenths)
{
	return portion_text(account, portion) &&
	       portion->wait_ns >= account->group->wait_ns / 10 * tenths;
}

/* As "name (tid)"; NULL if it is unknown. */
static const char *thread_label(const struct account *account, size_t context)
{
	const struct label_names *names = &account->explanation->names;
	const char *name = context_text(names, LABEL_THREAD_NAME, context);
	uint32_t tid = names->contexts[context].thread;
	return name && tid ? phrase(account->explanation, "%s (%u)", name, tid) : NULL;
}

static const char *thread_text(const struct account *account, const char *label)
{
	return phrase(account->explanation, "thread %s",
		      name_text(account->explanation, NULL, label));
}

static void sum_load(struct account *account)
{
	const struct label_names *names = &account->explanation->names;
	uint32_t process = portion_culprit(account, account->culprits.first);
	uint32_t tid = account->is_sibling ?
			       id_in_label(portion_text(account, account->culprit_threads.first)) :
			       0;
	for (size_t id = 0; id < names->source->facts->context_count; id++) {
		const struct io_context *context = &names->contexts[id];
		int64_t bytes = account->waits->contexts[id].bytes;
		if (context->process != process || (tid && context->thread != tid))
			continue;
		account->load.bytes += bytes;
		account->load.bytes_by_type[context->io_type] += bytes;
		account->load.direct_bytes +=
			context->is_direct && context->io_type == IO_WRITE ? bytes : 0;
	}
}

static struct error *divide(struct account *account)
{
	const struct {
		enum label label;
		struct portions *portions;
		const struct portion *within;
	} divisions[] = {
		{ LABEL_PROCESS_NAME, &account->programs },
		{ LABEL_ROLE, &account->roles },
		{ LABEL_PROCESS, &account->processes },
		{ LABEL_TID, &account->threads, account->processes.first },
		{ LABEL_REASON, &account->reasons },
		{ LABEL_CULPRIT, &account->culprits },
		{ LABEL_CULPRIT_THREAD, &account->culprit_threads, account->culprits.first },
		{ LABEL_CULPRIT_PATH, &account->culprit_paths },
		{ LABEL_CULPRIT_WORK, &account->works },
		{ LABEL_SUBMITTER, &account->vias },
	};
	for (size_t i = 0; i < ARRAY_SIZE(divisions); i++)
		TRY(divide_group(account->waits, account->group, divisions[i].label,
				 divisions[i].within, divisions[i].portions));
	account->lead = portion_context(account, account->threads.first);
	account->is_sibling = account->group->cause == CAUSE_OTHERS &&
			      account->lead->relation == RELATION_SIBLING;
	sum_load(account);
	return NULL;
}

static bool has_many_waiters(const struct account *account)
{
	return account->processes.count > 1 || account->threads.count > 1;
}

/* Of the waiters; NULL unless all have the same. */
static const char *common_role(const struct account *account)
{
	return account->roles.count == 1 ? portion_text(account, account->roles.first) : NULL;
}

/* Begins a sentence. */
static const char *waiters_text(const struct account *account)
{
	struct explanation *explanation = account->explanation;
	const struct portions *processes = &account->processes;
	const char *first = process_text(explanation, portion_process(account, processes->first));
	const char *thread = thread_label(account, account->threads.first->context);
	const char *program = portion_text(account, account->programs.first);
	if (program && common_role(account))
		program = phrase(explanation, "%s: %s", program, common_role(account));
	if (processes->count == 2)
		return phrase(
			explanation, "%s and %s", first,
			process_text(explanation, portion_process(account, processes->first + 1)));
	if (processes->count > 2 && account->programs.count == 1 && program)
		return phrase(explanation, "%s named %s",
			      counted(explanation, processes->count, "process"),
			      name_text(explanation, NULL, program));
	if (processes->count > 2)
		return phrase(explanation, "%s and %s", first,
			      counted(explanation, processes->count - 1, "other process"));
	if (account->threads.count > 1)
		return phrase(explanation, "%s of %s",
			      counted(explanation, account->threads.count, "thread"), first);
	return account->is_sibling && thread ? phrase(explanation, "Thread %s of %s",
						      name_text(explanation, NULL, thread), first) :
					       first;
}

/* Such as "4.50 s for a journal commit". */
static const char *reason_text(const struct account *account, const struct portion *portion,
			       const char *total)
{
	enum wait_reason reason = portion_context(account, portion)->reason;
	const char *const *texts = reason_texts[reason];
	const char *text = portion->count > 1 && texts[1] ? texts[1] : texts[0];
	if (reason == REASON_IO_MAX && account->processes.count > 1)
		text = "for io.max";
	return phrase(account->explanation, "%s%s %s", format_duration(portion->wait_ns).text,
		      total, text);
}

/* None, unless two cover most of the time. */
static int64_t reasons_in_headline(const struct account *account)
{
	const struct portion *first = account->reasons.first;
	if (first[0].wait_ns + first[1].wait_ns < account->group->wait_ns / 3 * 2)
		return 0;
	return first[1].count && first[1].wait_ns >= first[0].wait_ns / 8 ? 2 : 1;
}

/* The headline, up to its cause. */
static const char *waited_text(const struct account *account)
{
	struct explanation *explanation = account->explanation;
	const struct portion *reasons = account->reasons.first;
	const char *waiters = waiters_text(account);
	const char *total = has_many_waiters(account) ? " in all" : "";
	int64_t reason_count = reasons_in_headline(account);
	if (!reason_count)
		return phrase(explanation, "%s waited %s%s on storage", waiters,
			      format_duration(account->group->wait_ns).text, total);
	if (reason_count == 2)
		return phrase(explanation, "%s waited %s%s and %s", waiters,
			      *total ? "a total of " : "", reason_text(account, reasons, ""),
			      reason_text(account, reasons + 1, ""));
	bool is_still_asleep = account->group->has_unfinished && account->group->count == 1;
	return phrase(explanation, "%s %s %s", waiters,
		      is_still_asleep ? "was still asleep at the end, after" : "waited",
		      reason_text(account, reasons, total));
}

static const char *culprits_text(const struct account *account)
{
	struct explanation *explanation = account->explanation;
	uint32_t culprit = portion_culprit(account, account->culprits.first);
	const char *thread = portion_text(account, account->culprit_threads.first);
	if (account->is_sibling && account->culprit_threads.count == 1 && thread)
		return thread_text(account, thread);
	if (account->is_sibling)
		return thread ? phrase(explanation, "%s and others like it",
				       thread_text(account, thread)) :
				"its other threads";
	if (account->culprits.count == 1)
		return process_text(explanation, culprit);
	const struct named_process *named = &explanation->names.processes.items[culprit];
	return phrase(explanation, "%s named %s",
		      counted(explanation, account->culprits.count, "process"),
		      name_text(explanation, NULL,
				named->name_and_role ? named->name_and_role : named->name));
}

/* 0 unless most of the time has the same. */
static int main_work(const struct account *account)
{
	const struct portion *work = account->works.first;
	return has_tenths(account, work, 5) ? portion_context(account, work)->work : 0;
}

static const char *main_path(const struct account *account)
{
	const struct portion *path = account->culprit_paths.first;
	return has_tenths(account, path, 5) ? portion_text(account, path) : NULL;
}

/* Such as " to /var/log/big", or nothing. */
static const char *path_text(const struct account *account, const char *preposition)
{
	if (!main_path(account))
		return "";
	return phrase(account->explanation, "%s %s %s",
		      has_tenths(account, account->culprit_paths.first, 9) ? "" : CHIEFLY,
		      preposition, name_text(account->explanation, "the file", main_path(account)));
}

static const struct work_words {
	const char *noun, *verb, *preposition;
} work_words[CULPRIT_FROZE + 1] = {
	[IO_READ] = { "reads", "read", "from" },
	[IO_WRITE] = { "writes", "wrote", "to" },
	[IO_FLUSH] = { "cache flushes", NULL, "for" },
	[IO_DISCARD] = { "discards", "discarded", "from" },
	[IO_ZEROES] = { "writes of zeroes", "zeroed", "in" },
	[IO_PASSTHROUGH] = { "passthrough commands", NULL, "on" },
};

static struct work_words words_of_work(const struct account *account)
{
	return work_words[main_work(account)].noun ? work_words[main_work(account)] :
						     (struct work_words){ "I/O", NULL, "on" };
}

static const char *behind_culprits_text(const struct account *account)
{
	struct explanation *explanation = account->explanation;
	const struct wait_group *group = account->group;
	const char *culprits = culprits_text(account);
	const char *behind = group->culprit_ns >= group->wait_ns / 2 ? "behind" : "partly behind";
	struct work_words words = words_of_work(account);
	if (main_work(account) == CULPRIT_FROZE)
		return phrase(explanation, ", which %s froze", culprits);
	if (main_work(account) == CULPRIT_LOCKED)
		return phrase(explanation, ", %s %s%s", behind, culprits,
			      main_path(account) ? phrase(explanation, " and its work%s",
							  path_text(account, "on")) :
						   "");
	const char *path = path_text(account, words.preposition);
	if (!words.verb || !group->bytes)
		return phrase(explanation, ", %s %s by %s%s", behind, words.noun, culprits, path);
	const char *size = phrase(explanation, "%s%s", group->has_overlaps ? "at least " : "",
				  format_size(group->bytes).text);
	/* The bytes are of all its I/O, and a compaction reads as much as it writes. */
	if (has_tenths(account, account->works.first, 9) &&
	    account->load.bytes_by_type[main_work(account)] >= account->load.bytes / 10 * 9)
		return phrase(explanation, ", %s %s that %s %s%s", behind, size, culprits,
			      words.verb, path);
	return phrase(explanation, ", %s %s of I/O by %s, chiefly %s%s", behind, size, culprits,
		      words.noun, path + (text_starts_with(path, CHIEFLY) ? strlen(CHIEFLY) : 0));
}

static const char *cause_text(const struct account *account)
{
	struct work_words words = words_of_work(account);
	switch (account->group->cause) {
	case CAUSE_OTHERS:
		return behind_culprits_text(account);
	case CAUSE_UNKNOWN:
		return ", and the evidence names nobody";
	case CAUSE_PEERS:
		return has_many_waiters(account) ? ", in contention among equals" :
						   ", in contention with its equals";
	case CAUSE_SELF:
		return phrase(account->explanation, ", behind %s own %s%s",
			      has_many_waiters(account) ? "their" : "its", words.noun,
			      path_text(account, words.preposition));
	default:
		return "";
	}
}

/* What the headline leaves open of one wait: its process, its thread and its file. */
static const char *whereabouts_text(const struct account *account, const struct one_wait *wait)
{
	struct explanation *explanation = account->explanation;
	uint32_t process = explanation->names.contexts[wait->context].process;
	const char *path = place_path(&explanation->names, wait->place);
	const char *thread = thread_label(account, wait->context), *text = "";
	bool is_told = account->is_sibling && !has_many_waiters(account);
	if (thread && !is_told && strcmp(thread, process_label(explanation, process)) != 0)
		text = phrase(explanation, " in %s", thread_text(account, thread));
	if (account->processes.count > 1)
		text = phrase(explanation, "%s %s %s", text, *text ? "of" : "in",
			      process_text(explanation, process));
	return path ? phrase(explanation, "%s on %s", text,
			     name_text(explanation, "the file", path)) :
		      text;
}

static void describe_times(const struct account *account, struct finding *finding)
{
	struct explanation *explanation = account->explanation;
	const struct wait_group *group = account->group;
	const struct one_wait *longest = &group->longest;
	const char *where = whereabouts_text(account, longest);
	if (group->count == 1)
		add_evidence(finding, "The wait began at %s%s.",
			     instant_text(explanation, longest->start_ns), where);
	else
		add_evidence(finding, "From %s to %s, %s came to %s; the longest took %s%s.",
			     instant_text(explanation, group->first_ns),
			     instant_text(explanation, group->last_ns),
			     counted(explanation, group->count, "wait"),
			     format_duration(group->wait_ns).text,
			     format_duration(longest->wait_ns).text, where);
	int64_t told = reasons_in_headline(account);
	if (account->reasons.first[told].count &&
	    account->reasons.first[told].wait_ns >= group->wait_ns / 100)
		add_evidence(finding, "That includes %s.",
			     reason_text(account, account->reasons.first + told, ""));
	if (group->elapsed_ns < group->wait_ns / 10 * 9)
		add_evidence(finding, "They overlap, and cover %s of the clock.",
			     format_duration(group->elapsed_ns).text);
	if (group->has_partial)
		add_evidence(finding, "Time asleep before the recording is not counted.");
	if (group->has_unfinished && group->count > 1)
		add_evidence(finding, "A thread was still asleep at the end.");
}

static void describe_chain(const struct account *account, struct finding *finding)
{
	struct explanation *explanation = account->explanation;
	const struct wait_group *group = account->group;
	uint32_t culprit = portion_culprit(account, account->culprits.first);
	const char *thread = finding->blame.culprit_thread;
	if (has_tenths(account, account->vias.first, 5))
		add_evidence(finding, "The chain %sruns through %s, which was held up in turn.",
			     group->count > 1 ? "chiefly " : "",
			     name_text(explanation, "process",
				       portion_text(account, account->vias.first)));
	add_evidence(finding, "The work of %s explains %s of the time%s.", culprits_text(account),
		     percent_text(explanation, group->culprit_ns, group->wait_ns),
		     group->culprit_ns < group->lost_ns / 10 * 9 ?
			     ", and others held the disk too" :
			     "");
	if (account->culprits.count > 1)
		add_evidence(finding, "Of those, %s was the culprit of %s of the waiting.",
			     process_text(explanation, culprit),
			     percent_text(explanation, account->culprits.first->wait_ns,
					  group->wait_ns));
	else if (!account->is_sibling && thread &&
		 !text_starts_with(thread,
				   phrase(explanation, "%s (",
					  explanation->names.processes.items[culprit].name)))
		add_evidence(finding, "Its %s did the most.", thread_text(account, thread));
	describe_process(finding, culprit);
}

static void describe_unknown(const struct account *account, struct finding *finding)
{
	const struct portion *end = account->culprits.first;
	enum wait_reason reason = portion_context(account, account->reasons.first)->reason;
	if (has_tenths(account, end, 5)) {
		add_evidence(finding,
			     "The chain ends at %s, and does not show whom that worked for.",
			     process_text(account->explanation, portion_culprit(account, end)));
		describe_process(finding, portion_culprit(account, end));
	} else if (reason == REASON_QUEUE) {
		add_evidence(finding, "A limit such as io.latency or io.cost has no culprit.");
	} else if (reason == REASON_FROZEN) {
		add_evidence(finding, "The trace does not show who froze it; 'fsfreeze -u' thaws "
				      "a file system, and 'dmsetup resume' a volume.");
	} else {
		add_evidence(finding, "No one process's recorded work explains most of the time.");
	}
	add_evidence(finding, "Add 'stack' to the summary's --by to see where it slept.");
	describe_losses(finding);
}

static void describe_cause(const struct account *account, struct finding *finding)
{
	struct explanation *explanation = account->explanation;
	const char *cgroup =
		context_text(&explanation->names, LABEL_CGROUP, account->threads.first->context);
	uint32_t process = portion_process(account, account->processes.first);
	switch (account->group->cause) {
	case CAUSE_OTHERS:
		describe_chain(account, finding);
		break;
	case CAUSE_UNKNOWN:
		describe_unknown(account, finding);
		break;
	case CAUSE_PEERS:
		add_evidence(finding,
			     "Others with a like load held %s up, so no one of them is at fault.",
			     has_many_waiters(account) ? "each" : "it");
		break;
	case CAUSE_LIMIT:
	case CAUSE_MEMORY:
		if (cgroup && strcmp(cgroup, "/") != 0)
			add_evidence(finding, "%s is in the cgroup %s.",
				     process_text(explanation, process), cgroup);
		break;
	default:
		break;
	}
}

static struct error *select_waiters(const struct account *account, struct selection *selection)
{
	struct explanation *explanation = account->explanation;
	if (account->processes.count == 1)
		return select_process(explanation, selection,
				      portion_process(account, account->processes.first));
	if (common_role(account))
		TRY(select_equal(selection, "role", common_role(account)));
	/* With more, the summary shows them all. */
	return account->programs.count > 1 ?
		       NULL :
		       select_name(selection, SELECT_PROCESS, "process_name",
				   portion_text(account, account->programs.first));
}

static struct error *select_culprits(const struct account *account, struct selection *selection)
{
	const struct named_process *culprit =
		&account->explanation->names.processes
			 .items[portion_culprit(account, account->culprits.first)];
	if (account->is_sibling && account->culprit_threads.count == 1)
		return select_equal(selection, "culprit_thread",
				    portion_text(account, account->culprit_threads.first));
	if (account->is_sibling)
		return select_equal(selection, "relation", relation_names[RELATION_SIBLING]);
	if (account->culprits.count == 1)
		TRY(select_name(selection, SELECT_CULPRIT, "culprit", culprit->label));
	else if (culprit->name_and_role && !strpbrk(culprit->name_and_role, "*?[\\") &&
		 !selection->patterns[SELECT_CULPRIT].list.count)
		TRY(selection_add(selection, SELECT_CULPRIT,
				  phrase(account->explanation, "%s (*)", culprit->name_and_role)));
	else
		TRY(select_name(selection, SELECT_CULPRIT, "culprit_name", culprit->name));
	bool is_namesake = culprit->name == portion_text(account, account->programs.first);
	return is_namesake ? select_equal(selection, "relation", relation_names[RELATION_OTHER]) :
			     NULL;
}

static const struct {
	const char *name;
	enum concern concern;
	const char *by, *condition;
} sorts[CAUSE_COUNT] = {
	[CAUSE_OTHERS] = { "waited-for-others", CONCERN_DELAY, "reason,culprit,culprit_path" },
	[CAUSE_LIMIT] = { "waited-for-limit", CONCERN_COST, "cgroup,process,path",
			  "reason = 'io_max'" },
	[CAUSE_MEMORY] = { "waited-for-memory", CONCERN_COST, "process,reason,culprit",
			   "reason IN ('swap', 'reclaim')" },
	[CAUSE_UNKNOWN] = { "waited-unexplained", CONCERN_COST, "culprit,reason,path",
			    "reason NOT NULL AND relation IS NOT 'self'" },
	[CAUSE_PEERS] = { "contention", CONCERN_CONTEXT, "process,reason,culprit",
			  "relation IN ('sibling', 'other')" },
	[CAUSE_SELF] = { "own-io", CONCERN_CONTEXT, "reason,path", "relation = 'self'" },
};

static struct wait_blame blame_of(const struct account *account)
{
	struct wait_blame blame = {
		portion_text(account, account->processes.first),
		thread_label(account, account->threads.first->context),
		portion_text(account, account->reasons.first),
		.wait_ns = account->group->wait_ns,
	};
	if (account->group->cause == CAUSE_OTHERS) {
		blame.culprit = portion_text(account, account->culprits.first);
		blame.culprit_thread = portion_text(account, account->culprit_threads.first);
		blame.culprit_path = main_path(account);
	}
	return blame;
}

struct error *report_group(const struct waits *waits, const struct wait_group *group)
{
	struct explanation *explanation = waits->explanation;
	struct account account = { explanation, waits, group };
	TRY(divide(&account));
	struct wait_blame blame = blame_of(&account);
	bool is_accusation = group->cause == CAUSE_OTHERS;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_WAITS, sorts[group->cause].name, sorts[group->cause].concern,
			group->lost_ns,
			phrase(explanation, "%s%s.", waited_text(&account), cause_text(&account)),
			.process = is_accusation ? blame.culprit : blame.victim,
			.path = main_path(&account),
			.arrangement = { account.is_sibling ?
						 "thread_name,reason,culprit_thread,culprit_path" :
						 sorts[group->cause].by,
					 is_accusation ? WAIT_COLUMNS ",culprit_time" :
							 WAIT_COLUMNS,
					 .top = 5 },
			.blame = blame, .ranks_last = group->bulk_ns > group->lost_ns / 2 },
		&finding));
	/* Many short waits that name nobody are what threads that sync together have. */
	if (group->cause == CAUSE_UNKNOWN && group->longest.wait_ns < SLOW_NS)
		finding->concern = CONCERN_CONTEXT;
	describe_times(&account, finding);
	describe_cause(&account, finding);
	if (group->cause == CAUSE_MEMORY)
		describe_swapping(waits, finding);
	uint32_t culprit = portion_culprit(&account, account.culprits.first);
	add_advice(finding,
		   &(struct circumstances){
			   group->cause, portion_context(&account, account.reasons.first)->reason,
			   main_work(&account), account.is_sibling,
			   explanation->names.processes.items[culprit].kernel_thread,
			   account.load.direct_bytes > account.load.bytes_by_type[IO_WRITE] / 2,
			   is_accusation ? culprits_text(&account) : NULL });
	TRY(select_waiters(&account, &finding->selection));
	return is_accusation ?
		       select_culprits(&account, &finding->selection) :
		       selection_add_condition(&finding->selection, sorts[group->cause].condition);
}
