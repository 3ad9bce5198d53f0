#include "daemon/flight_options.h"

#include "flight/packing.h"

#define DEFAULT_KEEP_BYTES (128 * MIB)
#define DEFAULT_TRIGGER_AFTER_NS (5 * NS_PER_S)
#define DEFAULT_TRIGGER_INTERVAL_NS (300 * NS_PER_S)

struct error *flight_check_options(const struct flight_options *options)
{
	if (!options->keep_ns && (options->keep_bytes || options->latency_ns))
		return error_usage("%s needs --keep",
				   options->latency_ns ? "--trigger-latency" : "--keep-memory");
	const char *idle = options->after_ns	  ? "--trigger-after" :
			   options->interval_ns	  ? "--trigger-interval" :
			   options->max_snapshots ? "--max-snapshots" :
			   options->directory	  ? "--snapshot-dir" :
						    NULL;
	return idle && !options->latency_ns ? error_usage("%s needs --trigger-latency", idle) :
					      NULL;
}

static int64_t given_or(int64_t given, int64_t otherwise)
{
	return given ? MIN(given, LATEST_NS) : otherwise;
}

struct flight_options flight_settle_options(const struct flight_options *given)
{
	return (struct flight_options){
		.keep_ns = given_or(given->keep_ns, 0),
		.keep_bytes = given_or(given->keep_bytes, DEFAULT_KEEP_BYTES),
		.latency_ns = given_or(given->latency_ns, 0),
		.after_ns = given_or(given->after_ns, DEFAULT_TRIGGER_AFTER_NS),
		.interval_ns = given_or(given->interval_ns, DEFAULT_TRIGGER_INTERVAL_NS),
		.max_snapshots = given_or(given->max_snapshots, 0),
		.directory = given->directory ? given->directory : ".",
	};
}

void flight_describe_options(const struct flight_options *options, FILE *stream)
{
	if (options->keep_ns)
		fprintf(stream, " --keep %gs", (double)options->keep_ns / NS_PER_S);
	if (options->keep_bytes)
		fprintf(stream, " --keep-memory %gM", (double)options->keep_bytes / MIB);
	if (options->latency_ns)
		fprintf(stream, " --trigger-latency %gs", (double)options->latency_ns / NS_PER_S);
}
