#include "top/feed.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "recorder/dispatcher.h"
#include "top/interval_builder.h"

#define MAX_WAITING_INTERVALS 64
/* timeout(1) sends its signal twice at once, and that is no reason to cut the output short. */
#define SECOND_SIGNAL_AFTER_US 200000

struct feed {
	struct interval_builder builder;
	struct recording *recording;
	pthread_t thread;
	atomic_bool must_stop;
	struct error *error;
	int event_fd;
	pthread_mutex_t lock; /* over the rest */
	struct interval *first, *last;
	int64_t interval_count, row_count, skipped;
	bool ended;
};

static int64_t row_count(const struct interval *interval)
{
	const int64_t *last_ids = interval->dataset->sources.items[0].facts->last_ids;
	return last_ids[TABLE_DISK_IO] + last_ids[TABLE_IO_WAIT];
}

static struct interval *take_first(struct feed *feed)
{
	struct interval *interval = feed->first;
	if (interval) {
		feed->first = interval->next;
		feed->interval_count--;
		feed->row_count -= row_count(interval);
	}
	return interval;
}

static void deliver(void *target, struct interval *interval)
{
	struct feed *feed = target;
	pthread_mutex_lock(&feed->lock);
	while (feed->interval_count >= MAX_WAITING_INTERVALS ||
	       feed->row_count >= MAX_INTERVAL_REQUESTS) {
		interval_free(take_first(feed));
		feed->skipped++;
	}
	*(feed->first ? &feed->last->next : &feed->first) = interval;
	feed->last = interval;
	feed->interval_count++;
	feed->row_count += row_count(interval);
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->event_fd, 1);
}

struct interval *feed_next(struct feed *feed, bool *ended)
{
	eventfd_read(feed->event_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&feed->lock);
	struct interval *interval = take_first(feed);
	if (interval)
		interval->skipped = TAKE_VALUE(feed->skipped, 0);
	*ended = !interval && feed->ended;
	pthread_mutex_unlock(&feed->lock);
	return interval;
}

int feed_fd(const struct feed *feed)
{
	return feed->event_fd;
}

static const char *watch(void *target, const struct recording_status *status)
{
	(void)status;
	return ((struct feed *)target)->must_stop ? "stopped" : NULL;
}

static void *record(void *target)
{
	struct feed *feed = target;
	feed->error = recording_run(feed->recording, watch, feed);
	pthread_mutex_lock(&feed->lock);
	feed->ended = true;
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->event_fd, 1);
	/* The reader may be stuck on its output. Then a second signal ends the process. */
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	while (!feed->must_stop) {
		usleep(SECOND_SIGNAL_AFTER_US);
		if (!feed->must_stop)
			pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	}
	return NULL;
}

static void feed_free(struct feed *feed)
{
	recording_free(feed->recording);
	interval_builder_free(&feed->builder);
	while (feed->first)
		interval_free(take_first(feed));
	close_cleanup(&feed->event_fd);
	free(feed);
}
DEFINE_CLEANUP(struct feed *, feed_free)

struct error *feed_start(const struct recording_options *options, int64_t interval_ns,
			 struct feed **result)
{
	AUTO(feed_free) struct feed *feed = malloc(sizeof(*feed));
	if (!feed)
		return error_no_memory();
	*feed = (struct feed){ { interval_ns, MAX_INTERVAL_REQUESTS, feed, deliver,
				 wait_threshold_ns(&options->waits) },
			       .event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	if (feed->event_fd < 0)
		return error_system(errno, "cannot start recording");
	/* The default name is left for a recording that the table prompts its reader to start. */
	char name[32];
	snprintf(name, sizeof(name), "top-%d", getpid());
	struct observer observer = { &feed->builder, interval_builder_take };
	struct recording_options observed = *options;
	observed.name = name;
	observed.keeps_nothing = true;
	observed.observer = &observer;
	TRY(recording_start(&observed, &feed->recording));
	int failure = pthread_create(&feed->thread, NULL, record, feed);
	if (failure)
		return error_system(failure, "cannot start the recording thread");
	*result = TAKE(feed);
	return NULL;
}

struct error *feed_finish(struct feed *feed)
{
	feed->must_stop = true;
	pthread_join(feed->thread, NULL);
	struct error *error = feed->error;
	feed_free(feed);
	return error;
}
