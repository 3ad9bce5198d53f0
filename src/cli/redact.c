/* ioledger redact: copies traces with every name replaced. */
#include <sys/stat.h>

#include "cli/analysis.h"
#include "cli/messages.h"
#include "cli/results.h"
#include "store/redaction.h"
#include "store/writer.h"

struct settings {
	VECTOR(const char *) copies;
	struct result_settings key;
	bool force, keeps_kernel;
};

static struct error *add_copy(void *target, const char *value)
{
	TRY(check_ending_for_trace(value));
	return vector_push(&((struct settings *)target)->copies, value);
}

static const struct option_spec options[] = {
	{ "output", 'o', "OUT", "the copy to make; give one for each TRACE, in the same order",
	  add_copy, .offer = offer_traces },
	{ "force", 0, NULL, "replace OUT if it exists", option_set_true, SETTING(force) },
	{ "key", 0, "FILE", "list each alias beside its original in FILE, which is not for sharing",
	  option_set_text, SETTING(key.path), .offer = offer_files },
	{ "keep-kernel", 0, NULL, "keep the names of the kernel's threads, modules and functions",
	  option_set_true, SETTING(keeps_kernel) },
	{ NULL },
};

static struct error *check_copies(const struct settings *settings, const struct operands *traces)
{
	if (settings->copies.count != (size_t)traces->count)
		return error_usage(traces->count == 1 ?
					   "name the one copy with -o OUT" :
					   "name a copy for each trace: -o OUT1 -o OUT2");
	vector_for_each(copy, &settings->copies) {
		for (int i = 0; i < traces->count; i++) {
			if (same_file(*copy, traces->words[i]))
				return error_usage("%s is an original, which would be lost; name "
						   "another file with -o",
						   *copy);
		}
		bool is_repeated = settings->key.path && strcmp(*copy, settings->key.path) == 0;
		for (const char **earlier = settings->copies.items; earlier < copy; earlier++)
			is_repeated |= strcmp(*earlier, *copy) == 0;
		if (is_repeated)
			return error_usage("%s is named twice; give each file its own name", *copy);
		TRY(store_check_target(&(struct store_options){ *copy, settings->force }));
	}
	return NULL;
}

/* The key holds every name, so a new one is as private as a trace. */
static struct error *write_key(const struct result_settings *key, struct aliases *aliases)
{
	mode_t mask = umask(0077);
	struct error *error = WRITE_RESULTS(key, sink, aliases_emit(aliases, sink));
	umask(mask);
	return error;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	bool wants_key = settings->key.path;
	TRY(check_copies(settings, &invocation->operands));
	TRY(results_choose_format(&settings->key, FORMAT_CSV));
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(open_operands(invocation, &dataset));
	AUTO_ALIASES struct aliases aliases = { 0 };
	for (size_t i = 0; i < dataset->sources.count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "redacted%zu", i + 1);
		const char *path = settings->copies.items[i];
		TRY(trace_redact(dataset->sources.items[i].trace, &aliases,
				 &(struct redaction_target){ path, settings->force, name,
							     settings->keeps_kernel }));
		say("Wrote %s. Its times, sizes, offsets and pids are the original's.", path);
	}
	return wants_key ? write_key(&settings->key, &aliases) : NULL;
}

static void free_copies(void *settings)
{
	vector_free(&((struct settings *)settings)->copies);
}

const struct command redact_command = {
	.name = "redact",
	.summary = "Copy a trace with every name replaced, so that it can be shared",
	.operands = "TRACE... -o OUT...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.offer = offer_traces,
	.details = "Times, sizes, offsets and pids stay as they are. Traces that are "
		   "redacted together share their aliases, and can be compared.\n",
	.examples = "ioledger redact t.db -o shared.db --key private.csv\n"
		    "ioledger redact t.db -o vendor.db --keep-kernel\n"
		    "ioledger redact old.db new.db -o a.db -o b.db\n",
	.groups = GROUPS({ "Options", options, .release = free_copies }),
	.settings_size = sizeof(struct settings),
	.run = run,
};
