#include "capture/container_names.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/runtime_files.h"
#include "capture/worker.h"

#define MAX_CONTAINERS 1024
#define MAX_WAITING_PROCESSES 4096
/* Of users' lookups, so that their stuck file systems leave workers for root's. */
#define MAX_USERS_AT_ONCE 4
#define WAIT_NS (30 * NS_PER_MS)
/* At the stop: for each that is overdue, and for all. */
#define LATE_WAIT_NS (300 * NS_PER_MS)
#define LAST_WAIT_NS (2 * NS_PER_S)
#define RETRY_NS NS_PER_S

/* A worker's own, since it may be abandoned. */
struct reading {
	struct host host;
	struct container_identity identity;
	char cgroup[];
};

struct known_container {
	struct reading *reading;
	struct worker *worker; /* while it runs, the reading's identity is its own */
	int64_t used_ns, read_ns;
	VECTOR(uint32_t) waiting; /* processes; there is no answer for them yet */
};

static void free_container(struct known_container *container)
{
	if (container->worker)
		worker_abandon(container->worker);
	else
		free(container->reading);
	vector_free(&container->waiting);
	free(container);
}

void container_names_free(struct container_names *names)
{
	vector_for_each(container, &names->containers)
		free_container(*container);
	vector_free(&names->containers);
}

/* Never one that has a worker, of which there are only a few. */
static void forget_oldest(struct container_names *names)
{
	struct known_container **oldest = names->containers.items;
	vector_for_each(container, &names->containers) {
		if ((*oldest)->worker ||
		    (!(*container)->worker && (*container)->used_ns < (*oldest)->used_ns))
			oldest = container;
	}
	free_container(*oldest);
	*oldest = names->containers.items[--names->containers.count];
}

/* NULL when out of memory. */
static struct known_container *find_container(struct container_names *names, const char *cgroup)
{
	vector_for_each(container, &names->containers) {
		if (strcmp((*container)->reading->cgroup, cgroup) == 0)
			return *container;
	}
	if (names->containers.count >= MAX_CONTAINERS)
		forget_oldest(names);
	AUTO_FREE struct reading *reading = calloc(1, sizeof(*reading) + strlen(cgroup) + 1);
	AUTO_FREE struct known_container *container = calloc(1, sizeof(*container));
	struct error *error = vector_reserve(&names->containers, names->containers.count + 1);
	if (!reading || !container || error) {
		error_free(error);
		return NULL;
	}
	reading->host = names->host;
	memcpy(reading->cgroup, cgroup, strlen(cgroup) + 1);
	container->reading = TAKE(reading);
	return names->containers.items[names->containers.count++] = TAKE(container);
}

/* An id is never used again, but a name that the user chose may soon be another container's. */
static bool has_answer(const struct known_container *container, int64_t now_ns)
{
	const struct reading *reading = container->reading;
	if (container->waiting.count || !container->read_ns)
		return false;
	return now_ns - container->read_ns < RETRY_NS ||
	       ((*reading->identity.name || *reading->identity.pod) &&
		*container_of_cgroup(reading->cgroup).text);
}

static struct error *name_process(struct batch *batch, const struct container_identity *identity,
				  struct process_name *process)
{
	TRY(batch_copy_text(batch, identity->name, &process->container_name));
	TRY(batch_copy_text(batch, identity->pod, &process->pod));
	return batch_copy_text(batch, identity->pod_namespace, &process->pod_namespace);
}

static struct error *take_process(struct container_names *names, struct batch *batch,
				  struct process_name *process, int64_t now_ns)
{
	if (!cgroup_may_be_container(process->cgroup))
		return NULL;
	struct known_container *container = find_container(names, process->cgroup);
	if (!container)
		return error_no_memory();
	container->used_ns = now_ns;
	if (has_answer(container, now_ns))
		return name_process(batch, &container->reading->identity, process);
	return container->waiting.count < MAX_WAITING_PROCESSES ?
		       vector_push(&container->waiting, process->id) :
		       NULL;
}

static void read_identity(void *argument)
{
	struct reading *reading = argument;
	read_container_identity(&reading->host, reading->cgroup, &reading->identity);
}

/* One at a time for each owner, since a second would be stuck where the first is. */
static bool may_start(const struct container_names *names, uint32_t owner)
{
	int user_count = 0;
	vector_for_each(container, &names->containers) {
		if (!(*container)->worker)
			continue;
		uint32_t other = cgroup_owner((*container)->reading->cgroup);
		if (other == owner)
			return false;
		user_count += other != 0;
	}
	return !owner || user_count < MAX_USERS_AT_ONCE;
}

static struct error *answer_waiting(struct known_container *container, struct batch *batch)
{
	const struct container_identity *identity = &container->reading->identity;
	struct captured_process process = { { .pid = UNKNOWN }, UNKNOWN };
	size_t count = TAKE_VALUE(container->waiting.count, 0);
	container->worker = NULL;
	container->read_ns = monotonic_ns();
	TRY(name_process(batch, identity, &process.name));
	for (size_t i = 0; i < count && (*identity->name || *identity->pod); i++) {
		process.name.id = container->waiting.items[i];
		TRY(vector_push(&batch->processes, process));
		batch->eventful = true;
	}
	vector_free(&container->waiting);
	return NULL;
}

struct error *container_names_add(struct container_names *names, struct batch *batch, bool is_last)
{
	int64_t now_ns = monotonic_ns(), until_ns = now_ns + (is_last ? LAST_WAIT_NS : WAIT_NS);
	vector_for_each(process, &batch->processes)
		TRY(take_process(names, batch, &process->name, now_ns));
	/* One that has outlasted its batch holds up no other, but the last. */
	vector_for_each(each, &names->containers) {
		if ((*each)->worker && worker_join((*each)->worker, is_last ? LATE_WAIT_NS : 0))
			TRY(answer_waiting(*each, batch));
	}
	vector_for_each(each, &names->containers) {
		struct known_container *container = *each;
		if (!container->waiting.count || monotonic_ns() >= until_ns ||
		    !may_start(names, cgroup_owner(container->reading->cgroup)))
			continue;
		container->worker = worker_start(read_identity, free, container->reading);
		if (container->worker &&
		    worker_join(container->worker, MAX(until_ns - monotonic_ns(), 0)))
			TRY(answer_waiting(container, batch));
	}
	return NULL;
}
