#include "capture/machine_check.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "capture/block_devices.h"
#include "capture/bpf_features.h"
#include "capture/probes.h"
#include "capture/runtime_files.h"
#include "capture/stacks/stacks.h"
#include "capture/symbols/procfs.h"
#include "store/losses.h"

struct reporter {
	finding_receiver receive;
	void *context;
};

static bool report(const struct reporter *reporter, const char *subject, struct error *error,
		   const char *if_fine)
{
	bool fine = !error;
	reporter->receive(reporter->context, fine ? VERDICT_FINE : VERDICT_BLOCKED, subject,
			  fine ? if_fine : error->message);
	error_free(error);
	return fine;
}

static void report_limits(const struct reporter *reporter, unsigned limits)
{
	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		if (limits & 1U << limit)
			reporter->receive(reporter->context, VERDICT_LIMITED,
					  kernel_limit_texts[limit].subject,
					  kernel_limit_texts[limit].sentence);
	}
}

static struct error *check_disks(const struct reporter *reporter)
{
	AUTO_VECTOR block_device_list all = { 0 };
	TRY(block_devices_read(&all));
	vector_for_each(device, &all) {
		if (!is_whole_disk(&all, device) ||
		    strtoll(block_attribute(device->name, "size").text, NULL, 10) == 0)
			continue;
		bool counted =
			strcmp(block_attribute(device->name, "queue/iostats").text, "0") != 0;
		char text[320] = "can be recorded, and checked against /proc/diskstats";
		if (!counted)
			snprintf(
				text, sizeof(text),
				"can be recorded, but iostats is off; to check totals, write 1 to %.200s",
				block_path(device->name, "queue/iostats").text);
		reporter->receive(reporter->context, counted ? VERDICT_FINE : VERDICT_LIMITED,
				  device->name, text);
	}
	return NULL;
}

static void check_stacks(const struct reporter *reporter)
{
	struct probes probes = { 0 };
	struct stacks *stacks = NULL;
	struct error *error =
		probes_load(&probes, &(struct probe_options){ .stacks = STACKS_DWARF,
							      .wait_threshold_ns = UNKNOWN });
	if (!error)
		error = stacks_open(&probes, STACKS_DWARF, 0, &stacks);
	stacks_close(stacks);
	probes_unload(&probes);
	const char *limitation =
		geteuid() == 0 ?
			procfs_limitation() :
			"without root, programs that are deleted, in containers, or running already may go unnamed";
	reporter->receive(reporter->context, error || limitation ? VERDICT_LIMITED : VERDICT_FINE,
			  "stacks",
			  error	     ? error->message :
			  limitation ? limitation :
				       "can be recorded");
	error_free(error);
}

static void check_calls(const struct reporter *reporter)
{
	struct probes probes = { 0 };
	struct error *error = probes_load(
		&probes, &(struct probe_options){ .file_io = true, .wait_threshold_ns = UNKNOWN });
	bool whole = !error && !kernel_is_real_time();
	reporter->receive(reporter->context, whole ? VERDICT_FINE : VERDICT_LIMITED, "file I/O",
			  error ? error->message :
			  whole ? "can be recorded" :
				  "major faults need a kernel without PREEMPT_RT");
	if (!error)
		report_limits(reporter, probes_limits(&probes) & CALL_LIMITS);
	probes_unload(&probes);
	error_free(error);
}

static void check_containers(const struct reporter *reporter)
{
	struct host host = find_host();
	if (host.place == IN_CLOSED_CONTAINER)
		reporter->receive(reporter->context, VERDICT_LIMITED, "namespace",
				  CLOSED_CONTAINER_LIMITS);
	else if (host.place == IN_HOST_PID_CONTAINER)
		reporter->receive(
			reporter->context, VERDICT_FINE, "namespace",
			"in a container that shares the host's pids: paths and pids will be the host's");
	const char *directory = unreadable_runtime_directory(&host);
	char text[256];
	snprintf(
		text, sizeof(text),
		"cannot read %s, so containers may have only ids; that takes root or CAP_DAC_READ_SEARCH",
		directory ? directory : "");
	if (directory)
		reporter->receive(reporter->context, VERDICT_LIMITED, "containers", text);
	else if (*host.root && access(host.root, F_OK) != 0)
		reporter->receive(
			reporter->context, VERDICT_LIMITED, "containers",
			"the host's files are out of reach without CAP_SYS_PTRACE, so users will have only numbers, "
			"and containers only ids unless their runtime's directory is mounted here");
}

struct error *check_machine(finding_receiver receive, void *context)
{
	struct reporter reporter = { receive, context };
	struct utsname system;
	uname(&system);
	struct kernel_types types = { 0 };
	struct error *error = kernel_types_load(&types);
	bool is_too_old = types.vmlinux && !types.is_supported;
	kernel_types_free(&types);
	receive(context, is_too_old ? VERDICT_BLOCKED : VERDICT_FINE, "kernel", system.release);
	bool has_types = report(&reporter, "BTF", error, KERNEL_BTF_PATH);
	if (report(&reporter, "privilege", probes_check_privilege(), "enough to record") &&
	    has_types) {
		struct probes probes = { 0 };
		bool has_waits = kernel_can_record_waits();
		struct probe_options options = { .wait_threshold_ns = has_waits ? 0 : UNKNOWN };
		bool loaded = report(&reporter, "probes", probes_load(&probes, &options),
				     "load and attach");
		unsigned limits = probes_limits(&probes);
		probes_unload(&probes);
		if (loaded) {
			if (has_waits)
				receive(context, VERDICT_FINE, "waits", "can be recorded");
			report_limits(&reporter, limits);
			check_stacks(&reporter);
			check_calls(&reporter);
		}
	}
	check_containers(&reporter);
	return check_disks(&reporter);
}
