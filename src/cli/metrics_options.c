#include "cli/metrics_options.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/completion/offers.h"

static struct error *set_address(void *field, const char *value)
{
	return listen_address_parse(value, field);
}

static struct error *set_cap(void *field, const char *value)
{
	return parse_integer(value, MIN_SERIES_CAP, MAX_SERIES_CAP, field);
}

/* Recorded paths pass through no symbolic link. A directory may yet be made, or mounted. */
static struct error *add_prefix(void *target, const char *value)
{
	struct metrics_options *options = target;
	if (options->path_prefixes.count == MAX_PATH_PREFIXES)
		return error_usage("there may be at most %d", MAX_PATH_PREFIXES);
	AUTO_FREE char *prefix = realpath(value, NULL);
	if (!prefix &&
	    (*value != '/' || strstr(value, "//") || strstr(value, "/./") || strstr(value, "/../")))
		return error_usage("'%s' does not exist; give it as a plain absolute path", value);
	if (!prefix && strpbrk(value, "*?["))
		return error_usage(
			"'%s' does not exist, and globs are not matched; list each directory",
			value);
	if (!prefix && !(prefix = strndup(value, strlen(value) - text_ends_with(value, "/"))))
		return error_no_memory();
	if (strlen(prefix) > LONGEST_PATH_PREFIX)
		return error_usage("it may be at most %d bytes long", LONGEST_PATH_PREFIX);
	TRY(vector_push(&options->path_prefixes, prefix));
	prefix = NULL;
	return NULL;
}

const struct option_spec metrics_option_specs[] = {
	{ "metrics-listen", 0, "ADDR:PORT",
	  "serve Prometheus metrics at /metrics; a port alone, such as 9477, is on "
	  "loopback",
	  set_address, offsetof(struct metrics_options, address) },
	{ "metrics-path", 0, "PATH",
	  "count the I/O beneath this directory, or to this file, under its name; may "
	  "be repeated",
	  add_prefix, 0, .offer = offer_files },
	{ "metrics-series", 0, "N",
	  "keep at most N sets of labels for each metric, and count the rest as "
	  "'other'; by default 500",
	  set_cap, offsetof(struct metrics_options, series_cap) },
	{ NULL },
};

void free_metrics_options(struct metrics_options *options)
{
	vector_for_each(prefix, &options->path_prefixes)
		free(*prefix);
	vector_free(&options->path_prefixes);
}
