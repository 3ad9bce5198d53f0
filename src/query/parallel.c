#include "query/parallel.h"

#include <pthread.h>
#include <sched.h>

/* Fewer rows than this do not repay a thread's connection and its own set of results. */
#define MIN_ROWS_PER_THREAD 20000

size_t threads_for_rows(int64_t row_count)
{
	cpu_set_t cpus;
	int64_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
	count = MIN(count, row_count / MIN_ROWS_PER_THREAD);
	return MAX(1, MIN(count, MAX_THREADS));
}

struct task {
	struct error *(*work)(void *item, struct trace *trace);
	void *item;
	struct trace *trace;
	pthread_t thread;
	bool has_thread;
	struct error *error;
};

static void *run_task(void *target)
{
	struct task *task = target;
	task->error = task->work(task->item, task->trace);
	return NULL;
}

struct error *run_in_parallel(struct trace *trace, void *items, size_t item_size, size_t count,
			      struct error *(*work)(void *item, struct trace *trace))
{
	struct task tasks[MAX_THREADS];
	for (size_t i = 0; i < count; i++) {
		struct trace *twin = i ? trace_twin(trace) : NULL;
		tasks[i] =
			(struct task){ work, (char *)items + i * item_size, twin ? twin : trace };
		tasks[i].has_thread =
			twin && pthread_create(&tasks[i].thread, NULL, run_task, &tasks[i]) == 0;
	}
	struct error *error = NULL;
	for (struct task *task = tasks; task < tasks + count; task++) {
		if (task->has_thread)
			pthread_join(task->thread, NULL);
		else
			run_task(task);
		error = error_first(error, task->error);
		if (task->trace != trace)
			trace_close(task->trace);
	}
	return error;
}
