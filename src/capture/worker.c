#include "capture/worker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"

#define MAX_WORKERS 32
#define THREAD_STACK_BYTES MIB

struct worker {
	void (*run)(void *argument), (*discard)(void *argument);
	void *argument;
	sem_t ended;
	atomic_int references;
	bool is_abandoned;
};

static atomic_int running;

bool start_detached_thread(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_t thread;
	int failure = pthread_create(&thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return !failure;
}

static void release(struct worker *worker)
{
	if (--worker->references)
		return;
	if (worker->is_abandoned)
		worker->discard(worker->argument);
	sem_destroy(&worker->ended);
	free(worker);
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	worker->run(worker->argument);
	running--;
	sem_post(&worker->ended);
	release(worker);
	return NULL;
}

struct worker *worker_start(void (*run)(void *argument), void (*discard)(void *argument),
			    void *argument)
{
	struct worker *worker = running < MAX_WORKERS ? malloc(sizeof(*worker)) : NULL;
	if (!worker)
		return NULL;
	*worker = (struct worker){ run, discard, argument, .references = 2 };
	sem_init(&worker->ended, 0, 0);
	running++;
	if (start_detached_thread(run_worker, worker))
		return worker;
	running--;
	free(worker);
	return NULL;
}

bool worker_join(struct worker *worker, int64_t timeout_ns)
{
	int64_t until_ns = monotonic_ns() + timeout_ns;
	struct timespec until = { until_ns / NS_PER_S, until_ns % NS_PER_S };
	while ((timeout_ns ? sem_clockwait(&worker->ended, CLOCK_MONOTONIC, &until) :
			     sem_trywait(&worker->ended)) != 0) {
		if (errno != EINTR)
			return false;
	}
	release(worker);
	return true;
}

void worker_abandon(struct worker *worker)
{
	worker->is_abandoned = true;
	release(worker);
}
