#include "capture/stacks/errand.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"

#define MAX_ERRANDS 32
#define THREAD_STACK_BYTES MIB

struct errand {
	void (*run)(void *argument), (*discard)(void *argument);
	void *argument;
	sem_t ended;
	atomic_int holders;
	bool given_up;
};

static atomic_int running;

static void let_go(struct errand *errand)
{
	if (--errand->holders)
		return;
	if (errand->given_up)
		errand->discard(errand->argument);
	sem_destroy(&errand->ended);
	free(errand);
}

static void *run_errand(void *argument)
{
	struct errand *errand = argument;
	errand->run(errand->argument);
	running--;
	sem_post(&errand->ended);
	let_go(errand);
	return NULL;
}

struct errand *errand_start(void (*run)(void *argument), void (*discard)(void *argument),
			    void *argument)
{
	struct errand *errand = running < MAX_ERRANDS ? malloc(sizeof(*errand)) : NULL;
	if (!errand)
		return NULL;
	*errand = (struct errand){ run, discard, argument, .holders = 2 };
	sem_init(&errand->ended, 0, 0);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_t thread;
	running++;
	int failure = pthread_create(&thread, &attributes, run_errand, errand);
	pthread_attr_destroy(&attributes);
	if (!failure)
		return errand;
	running--;
	free(errand);
	return NULL;
}

bool errand_finish(struct errand *errand, int64_t patience_ns)
{
	int64_t until_ns = monotonic_ns() + patience_ns;
	struct timespec until = { until_ns / NS_PER_S, until_ns % NS_PER_S };
	while ((patience_ns ? sem_clockwait(&errand->ended, CLOCK_MONOTONIC, &until) :
			      sem_trywait(&errand->ended)) != 0) {
		if (errno != EINTR)
			return false;
	}
	let_go(errand);
	return true;
}

void errand_give_up(struct errand *errand)
{
	errand->given_up = true;
	let_go(errand);
}
