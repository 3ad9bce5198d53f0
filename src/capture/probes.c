#include "capture/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/privilege.h"
#include "base/text.h"
#include "basic_probes.skel.h"
#include "capture/bpf_features.h"
#include "capture/end_io_names.h"
#include "capture/symbols/procfs.h"
#include "probes.skel.h"
#include "stack_records.h"

#ifdef __x86_64__
#include "fast_probes.skel.h"
#define HAS_FAST_BUILD true
#else
#define HAS_FAST_BUILD false
#define fast_probes_bpf__bss probes_bpf__bss
#define fast_probes_bpf__rodata probes_bpf__rodata
#define fast_probes_bpf__elf_bytes probes_bpf__elf_bytes
#endif

#define DEFAULT_BUFFER_BYTES (16 * MIB)
/* Calls that the cache serves come far faster than any disk's I/O. */
#define BUFFER_FACTOR_FOR_CALLS 4
#define MIN_NAME_RING_BYTES (256 * KIB)
#define MIN_STACK_RING_BYTES (512 * KIB)

/* The compiler orders the variables of each build in its own way. */
#define VARIABLE_OF(build, probes, section, name) \
	(&((struct build##_bpf__##section *)(probes)->skeleton->section)->name)
#define VARIABLE(probes, section, name)                                            \
	(*((probes)->is_basic ? VARIABLE_OF(basic_probes, probes, section, name) : \
	   (probes)->is_fast  ? VARIABLE_OF(fast_probes, probes, section, name) :  \
				&(probes)->skeleton->section->name))

struct error *probes_check_privilege(void)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return NULL;
	return error_new(
		"recording needs privilege; run it with sudo, or with CAP_BPF and CAP_PERFMON");
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !secure_getenv("IOLEDGER_DEBUG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static size_t ring_size_within(int64_t bytes)
{
	size_t size = getpagesize();
	while ((int64_t)size * 2 <= bytes && size < GIB)
		size *= 2;
	return size;
}

static struct error *load_failure(int errno_value)
{
	if (errno_value == EPERM)
		return error_new(
			"the kernel does not permit the probes; privilege inside a container, or under lockdown=confidentiality, is not enough");
	return error_system(errno_value,
			    "the kernel refused the probes (IOLEDGER_DEBUG=1 shows its reasons)");
}

static struct error *make_io_rings(struct probes *probes, size_t count, size_t size)
{
	__u32 indexes[MAX_RINGS], fds[MAX_RINGS], listed = count;
	for (size_t i = 0; i < count; i++) {
		int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ioledger_ring", 0, 0, size, NULL);
		if (fd < 0)
			return error_system(errno,
					    "cannot make the ring buffers; try a smaller --buffer");
		probes->io_rings[probes->io_ring_count++] = (struct ring){ fd, size };
		TRY(ring_map(&probes->io_rings[i]));
		indexes[i] = i;
		fds[i] = fd;
	}
	/* Each single update waits for an RCU grace period, but older kernels take no batch. */
	int list = bpf_map__fd(probes->skeleton->maps.io_rings);
	if (bpf_map_update_batch(list, indexes, fds, &listed, NULL) == 0)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (bpf_map_update_elem(list, &indexes[i], &fds[i], BPF_ANY) != 0)
			return error_system(errno, "cannot hand the ring buffers to the probes");
	}
	return NULL;
}

static const void *map_table(const struct bpf_map *map)
{
	void *table = mmap(NULL, (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map),
			   PROT_READ, MAP_SHARED, bpf_map__fd(map), 0);
	return table == MAP_FAILED ? NULL : table;
}

bool kernel_can_record_waits(void)
{
	if (!kernel_is_real_time())
		return true;
	struct kernel_types types = { 0 };
	error_free(kernel_types_load(&types));
	kernel_types_free(&types);
	return !types.has_sleeping_ring_lock;
}

/* All builds have the same programs and maps, so one skeleton serves. */
static struct error *open_skeleton(struct probes *probes)
{
	bool needs_basic = !probes->types.finds_mappings || !kernel_has_atomic_exchange();
	probes->has_task_twins =
		needs_basic ? kernel_is_real_time() : kernel_preempts_probes(&probes->types);
	/* On a real-time kernel a probe sleeps for any lock, so two would not last a moment. */
	probes->may_drop_twins = probes->has_task_twins && !kernel_is_real_time();
	probes->is_basic =
		needs_basic || (secure_getenv("IOLEDGER_BASIC_PROBES") && !probes->has_task_twins);
	probes->is_fast = HAS_FAST_BUILD && !probes->is_basic && kernel_has_casts(&probes->types);
	if (!(probes->skeleton = calloc(1, sizeof(*probes->skeleton))) ||
	    probes_bpf__create_skeleton(probes->skeleton) != 0)
		return error_no_memory();
	struct bpf_object_skeleton *parts = probes->skeleton->skeleton;
	LIBBPF_OPTS(bpf_object_open_opts, options);
	if (probes->is_basic) {
		/* Or libbpf would seek the types of 5.10 in modules, which takes CAP_SYS_ADMIN. */
		options.btf_custom_path = KERNEL_BTF_PATH;
		parts->data = (void *)basic_probes_bpf__elf_bytes(&parts->data_sz);
		probes->namer.symbols = &probes->symbols;
		TRY(kernel_symbols_refresh(&probes->symbols));
	} else if (probes->is_fast) {
		parts->data = (void *)fast_probes_bpf__elf_bytes(&parts->data_sz);
	}
	if (bpf_object__open_skeleton(parts, &options) != 0)
		return error_system(errno, "cannot open the probes");
	return NULL;
}

static void leave_out_needless(struct probes *probes)
{
	struct probes_bpf *skeleton = probes->skeleton;
	/* These depend on the kernel's version, or on how it was built. */
	struct bpf_program *optional[] = { skeleton->progs.request_start,
					   skeleton->progs.dirty_buffer,
					   skeleton->progs.map_for_write,
					   skeleton->progs.apply_for_write };
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++) {
		const char *tracepoint = strchr(bpf_program__section_name(optional[i]), '/') + 1;
		bpf_program__set_autoload(optional[i],
					  tracepoint_arguments(&probes->types, tracepoint) >= 0);
	}
	VARIABLE(probes, rodata, bio_events_have_queue) =
		tracepoint_arguments(&probes->types, "block_bio_queue") > 1;
	VARIABLE(probes, rodata, request_events_have_queue) =
		tracepoint_arguments(&probes->types, "block_rq_issue") > 1;
	VARIABLE(probes, rodata, has_task_twins) = probes->has_task_twins;
	attachments_choose_twins(skeleton->obj, probes->has_task_twins);
}

static struct error *prepare_stacks(struct probes *probes, enum stack_mode mode,
				    int64_t buffer_bytes)
{
	struct probes_bpf *skeleton = probes->skeleton;
	struct bpf_map *maps[] = { skeleton->maps.stack_ring, skeleton->maps.stack_answers,
				   skeleton->maps.stack_memos, skeleton->maps.dirtying_stacks };
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		bpf_map__set_autocreate(maps[i], mode);
	bpf_program__set_autoload(skeleton->progs.note_cpu_change, mode >= STACKS_FP);
	VARIABLE(probes, rodata, stack_mode) = mode;
	probes->stacks.ring.size = ring_size_within(
		MAX(mode == STACKS_KERNEL ? buffer_bytes : 2 * buffer_bytes, MIN_STACK_RING_BYTES));
	probes->stacks.ring.max_record_bytes =
		sizeof(struct copied_stack_record) + MAX_COPIED_BYTES;
	bpf_map__set_max_entries(skeleton->maps.stack_ring, probes->stacks.ring.size);
	if (mode < STACKS_FP)
		return NULL;
#if !defined(__x86_64__) && !defined(__aarch64__)
	return error_new("user frames are known only on x86-64 and arm64; use --stacks=kernel");
#endif
	VARIABLE(probes, rodata, recorder_pid_namespace) = procfs_get()->pid_namespace;
	if (!VARIABLE(probes, rodata, recorder_pid_namespace))
		return error_new("cannot read " PID_NAMESPACE_PATH
				 "; mount /proc, or use --stacks=kernel");
	return NULL;
}

static void choose_programs(struct probes_bpf *skeleton, const char *prefix, bool wanted)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, skeleton->obj)
	{
		if (text_starts_with(bpf_program__name(program), prefix))
			bpf_program__set_autoload(program, wanted);
	}
}

static void prepare_waits(struct probes *probes, int64_t threshold_ns)
{
	struct probes_bpf *skeleton = probes->skeleton;
	choose_programs(skeleton, "wait_", known(threshold_ns));
	if (!known(threshold_ns))
		bpf_map__set_max_entries(skeleton->maps.sleepers, 1);
	VARIABLE(probes, rodata, records_waits) = known(threshold_ns);
	VARIABLE(probes, rodata, wait_threshold_ns) = threshold_ns;
}

static struct error *map_waits(struct probes *probes)
{
	struct probes_bpf *skeleton = probes->skeleton;
	probes->waits = (struct wait_probes){ map_table(skeleton->maps.sleepers),
					      &VARIABLE(probes, bss, sleeper_search),
					      skeleton->progs.wait_visit_thread,
					      bpf_program__fd(skeleton->progs.wait_send_sum) };
	return probes->waits.table ? NULL : error_system(errno, "cannot map the table of sleepers");
}

static void prepare_calls(struct probes *probes, bool wanted)
{
	struct probes_bpf *skeleton = probes->skeleton;
	choose_programs(skeleton, "call_", wanted);
	choose_programs(skeleton, "call_fault", wanted && !probes->is_basic);
	/* 6.1 verifies even functions that are never reached, so the map must exist. */
	if (!wanted)
		bpf_map__set_max_entries(skeleton->maps.calls, 1);
	VARIABLE(probes, rodata, records_calls) = wanted;
}

static struct error *load_programs(struct probes *probes, const struct probe_options *options,
				   size_t name_ring_bytes)
{
	TRY(open_skeleton(probes));
	struct probes_bpf *skeleton = probes->skeleton;
	bpf_map__set_max_entries(skeleton->maps.name_ring, name_ring_bytes);
	TRY(prepare_stacks(probes, options->stacks, options->buffer_bytes));
	prepare_calls(probes, options->file_io);
	prepare_waits(probes, options->wait_threshold_ns);
	leave_out_needless(probes);
	kernel_types_free(&probes->types);
	if (probes_bpf__load(skeleton) != 0)
		return load_failure(errno);
	/* libbpf has just freed 11 MB of BTF, which any later allocation above it would keep. */
	malloc_trim(0);
	probes->stacks.ring.fd = bpf_map__fd(skeleton->maps.stack_ring);
	probes->stacks.answers_fd = bpf_map__fd(skeleton->maps.stack_answers);
	probes->namer.map_fd = bpf_map__fd(skeleton->maps.kernel_name);
	probes->namer.program_fd = bpf_program__fd(skeleton->progs.name_kernel_address);
	probes->request_has_ended_fd = bpf_program__fd(skeleton->progs.request_has_ended);
	probes->read_mount_generation_fd = bpf_program__fd(skeleton->progs.read_mount_generation);
	probes->mount_generation = &VARIABLE(probes, bss, last_mount_generation);
	probes->sent_names_fd = bpf_map__fd(skeleton->maps.sent_names);
	probes->files_fd = bpf_map__fd(skeleton->maps.files);
	probes->dirtiers_fd = bpf_map__fd(skeleton->maps.dirtiers);
	probes->name_ring = (struct ring){ bpf_map__fd(skeleton->maps.name_ring), name_ring_bytes };
	TRY(ring_map(&probes->name_ring));
	probes->bios = map_table(skeleton->maps.bios);
	probes->requests = map_table(skeleton->maps.requests);
	probes->calls = options->file_io ? map_table(skeleton->maps.calls) : NULL;
	if (!probes->bios || !probes->requests || (options->file_io && !probes->calls))
		return error_system(errno, "cannot map the probes' tables");
	if (known(options->wait_threshold_ns))
		TRY(map_waits(probes));
	if (options->file_io && !probes->is_basic)
		TRY(attachments_add_faults(&probes->attachments, skeleton->progs.call_fault));
	return NULL;
}

static void describe_kernel(const struct probes *probes)
{
	probes->settings->layout = probes->types.layout;
	probes->settings->volumes_lack_types =
		kernel_types_limits(&probes->types) >> LIMIT_VOLUMES & 1;
	list_end_io_names(probes->settings, probes->namer.symbols);
}

struct error *probes_load(struct probes *probes, const struct probe_options *options)
{
	libbpf_set_print(print_if_debugging);
	TRY(probes_check_privilege());
	TRY(kernel_types_load(&probes->types));

	size_t ring_count = 1;
	while ((long)ring_count < sysconf(_SC_NPROCESSORS_ONLN) && ring_count < MAX_RINGS)
		ring_count *= 2;
	struct probe_options settled = *options;
	if (!options->buffer_bytes)
		settled.buffer_bytes = MAX(DEFAULT_BUFFER_BYTES, (int64_t)ring_count * MIB / 2);
	int factor = options->file_io && !options->buffer_bytes ? BUFFER_FACTOR_FOR_CALLS : 1;
	size_t ring_bytes = ring_size_within(factor * settled.buffer_bytes / (int64_t)ring_count);
	size_t name_ring_bytes =
		ring_size_within(MAX(settled.buffer_bytes / 2, MIN_NAME_RING_BYTES));
	TRY(load_programs(probes, &settled, name_ring_bytes));

	TRY(make_io_rings(probes, ring_count, ring_bytes));

	probes->settings = &VARIABLE(probes, bss, settings);
	probes->settings->ring_mask = ring_count - 1;
	probes->settings->wake_bytes = MIN(MIN(ring_bytes, name_ring_bytes) / 4, MIB);
	probes->settings->max_call_bytes = ring_bytes / 4 * 3;
	probes->settings->page_shift = __builtin_ctz(getpagesize());
	describe_kernel(probes);
	return attachments_open(&probes->attachments, probes->skeleton->obj);
}

struct error *probes_follow_preemption(struct probes *probes)
{
	if (!probes->may_drop_twins)
		return NULL;
	return attachments_follow_skips(
		&probes->attachments,
		__atomic_exchange_n(&probes->settings->twin_stood_in, false, __ATOMIC_SEQ_CST));
}

void probes_follow_modules(struct probes *probes)
{
	kernel_types_refresh(&probes->types);
	if (probes->is_basic)
		error_free(kernel_symbols_refresh(&probes->symbols));
	describe_kernel(probes);
	/* A new module's functions may lie where an old one's did. */
	volatile __u64 *cache = VARIABLE(probes, bss, end_io_cache);
	for (size_t i = 0; i < END_IO_CACHE_SLOTS; i++)
		cache[i] = 0;
	/* Only optional probes are left, and without them a column is less often known. */
	error_free(attachments_renew(&probes->attachments));
}

unsigned probes_limits(const struct probes *probes)
{
	unsigned limits = kernel_types_limits(&probes->types);
	if (probes->is_basic)
		limits |= 1U << LIMIT_FAULTS;
	if (!probes->calls)
		limits &= ~CALL_LIMITS;
	if (!probes->waits.table)
		limits &= ~WAIT_LIMITS;
	return limits | (kernel_is_real_time() && probes->types.has_sleeping_ring_lock)
				<< LIMIT_WAITS;
}

struct error *probes_run(int program_fd, const uint64_t arguments[2], uint32_t *result)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments,
		    .ctx_size_in = 2 * sizeof(*arguments));
	if (bpf_prog_test_run_opts(program_fd, &run) != 0)
		return error_system(errno, "cannot run a probe");
	*result = run.retval;
	return NULL;
}

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

struct error *probes_iterate(const struct bpf_program *program, probe_output *output)
{
	AUTO(bpf_link__destroy) struct bpf_link *link = bpf_program__attach_iter(program, NULL);
	AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	for (ssize_t length = -1; length; output->count += MAX(length, 0)) {
		TRY(vector_reserve(output, output->count + BUFSIZ));
		length = fd < 0 ? -1 : read(fd, output->items + output->count, BUFSIZ);
		/* The kernel pauses after each million objects. */
		if (length < 0 && (fd < 0 || errno != EAGAIN))
			return error_system(errno, "cannot run the probe %s",
					    bpf_program__name(program));
	}
	return NULL;
}

void probes_note_open_deleted_files(const struct probes *probes)
{
	AUTO_VECTOR probe_output nothing = { 0 };
	error_free(probes_iterate(probes->skeleton->progs.visit_open_file, &nothing));
}

struct error *probes_add_losses(struct probes *probes, int64_t losses[LOSS_COUNT])
{
	int cpu_count = libbpf_num_possible_cpus();
	AUTO_FREE __u64 *per_cpu = calloc(MAX(cpu_count, 1), sizeof(*per_cpu));
	if (!per_cpu)
		return error_no_memory();
	for (__u32 loss = 0; loss < LOSS_COUNT; loss++) {
		if (bpf_map_lookup_elem(bpf_map__fd(probes->skeleton->maps.losses), &loss,
					per_cpu) != 0)
			return error_system(errno, "cannot read the loss counters");
		for (int cpu = 0; cpu < cpu_count; cpu++)
			losses[loss] += per_cpu[cpu];
	}
	attachments_count_skipped(&probes->attachments, losses);
	return NULL;
}

void probes_unload(struct probes *probes)
{
	attachments_close(&probes->attachments);
	if (probes->calls)
		munmap((void *)probes->calls, CALL_BUCKETS * sizeof(*probes->calls));
	if (probes->waits.table)
		munmap((void *)probes->waits.table, SLEEPER_BUCKETS * sizeof(*probes->waits.table));
	for (size_t i = 0; i < probes->io_ring_count; i++) {
		ring_unmap(&probes->io_rings[i]);
		close(probes->io_rings[i].fd);
	}
	ring_unmap(&probes->name_ring);
	if (probes->bios)
		munmap((void *)probes->bios, BIO_BUCKETS * sizeof(*probes->bios));
	if (probes->requests)
		munmap((void *)probes->requests, REQUEST_BUCKETS * sizeof(*probes->requests));
	probes_bpf__destroy(probes->skeleton);
	kernel_types_free(&probes->types);
	kernel_symbols_free(&probes->symbols);
}
