#include "flight/cutter.h"

#include "base/cleanup.h"

void cutter_init(struct cutter *cutter, int64_t keep_ns, int64_t max_bytes)
{
	*cutter = (struct cutter){
		{ max_bytes }, keep_ns, PTHREAD_MUTEX_INITIALIZER, .hold_from_ns = INT64_MAX
	};
}

void cutter_free(struct cutter *cutter)
{
	if (cutter->is_made) {
		close_cleanup(&cutter->made.image_fd);
		error_free(cutter->made.error);
	}
	window_free(&cutter->window);
}

struct cutting cutter_cut(struct cutter *cutter, const struct book *book, const struct batch *batch,
			  struct image_facts facts)
{
	struct cutting made = { -1 };
	made.error = image_make(&cutter->window, book, batch, facts, &made.image_fd);
	return made;
}

struct error *cutter_take(struct cutter *cutter, const struct book *book, const struct batch *batch,
			  int64_t *keep_from_ns)
{
	struct window *window = &cutter->window;
	TRY(window_add(window, batch));
	pthread_mutex_lock(&cutter->lock);
	struct image_facts order = cutter->order;
	*keep_from_ns = MIN(window->horizon_ns - cutter->keep_ns, cutter->hold_from_ns);
	cutter->state = (struct cutter_state){ MAX(window->whole_from_ns, book->whole_from_ns),
					       window->horizon_ns, window->bytes, book->bytes };
	pthread_mutex_unlock(&cutter->lock);
	if (batch->has_unfinished) {
		struct cutting made = cutter_cut(cutter, book, batch, order);
		pthread_mutex_lock(&cutter->lock);
		cutter->is_made = true;
		cutter->made = made;
		pthread_mutex_unlock(&cutter->lock);
	}
	window_trim(window, batch, *keep_from_ns);
	return NULL;
}

void cutter_order(struct cutter *cutter, struct image_facts facts)
{
	pthread_mutex_lock(&cutter->lock);
	cutter->order = facts;
	pthread_mutex_unlock(&cutter->lock);
}

bool cutter_collect(struct cutter *cutter, struct cutting *made)
{
	pthread_mutex_lock(&cutter->lock);
	bool is_made = TAKE_VALUE(cutter->is_made, false);
	*made = cutter->made;
	pthread_mutex_unlock(&cutter->lock);
	return is_made;
}

void cutter_hold(struct cutter *cutter, int64_t from_ns)
{
	pthread_mutex_lock(&cutter->lock);
	cutter->hold_from_ns = from_ns;
	pthread_mutex_unlock(&cutter->lock);
}

struct cutter_state cutter_state(struct cutter *cutter)
{
	pthread_mutex_lock(&cutter->lock);
	struct cutter_state state = cutter->state;
	pthread_mutex_unlock(&cutter->lock);
	return state;
}
