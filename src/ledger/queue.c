#include "ledger/queue.h"

static void move_clock(struct queue *queue, int64_t now_ns)
{
	queue->remainder += busy_clock_advance(&queue->clock, now_ns - queue->now_ns);
	queue->now_ns = now_ns;
}

static uint32_t in_flight_before(const struct queue *queue, size_t index)
{
	uint32_t sum = 0;
	for (; index; index &= index - 1)
		sum += queue->groups.items[index - 1].tree_sum;
	return sum;
}

/* Sets the tree node of a group from those before it. */
static void link_group(struct queue *queue, size_t index)
{
	struct init_group *groups = queue->groups.items;
	uint32_t sum = groups[index].in_flight;
	for (size_t child = index; child > (index & (index + 1)); child &= child - 1)
		sum += groups[child - 1].tree_sum;
	groups[index].tree_sum = sum;
}

static void drop_empty_groups(struct queue *queue)
{
	size_t kept = 0;
	vector_for_each(group, &queue->groups) {
		if (group->in_flight) {
			queue->groups.items[kept] = *group;
			link_group(queue, kept++);
		}
	}
	queue->groups.count = kept;
}

struct error *queue_begin(struct queue *queue, int64_t init_ns)
{
	move_clock(queue, init_ns);
	size_t count = queue->groups.count;
	if (!count || queue->groups.items[count - 1].init_ns != init_ns) {
		if (count > 2 * (size_t)queue->clock.depth + 16)
			drop_empty_groups(queue);
		TRY(vector_push(&queue->groups, (struct init_group){
							.clock_at_init = queue->clock.reading,
							.init_ns = init_ns,
							.completions_at_init = queue->completions,
							.ahead = queue->clock.depth,
						}));
	}
	size_t last = queue->groups.count - 1;
	queue->groups.items[last].in_flight++;
	link_group(queue, last);
	queue->clock.depth++;
	return NULL;
}

static size_t find_group(const struct queue *queue, int64_t init_ns)
{
	size_t first = 0;
	for (size_t count = queue->groups.count; count > 1; count -= count / 2)
		first += queue->groups.items[first + count / 2].init_ns <= init_ns ? count / 2 : 0;
	return first;
}

void queue_complete(struct queue *queue, int64_t init_ns, int64_t complete_ns,
		    struct derived *derived)
{
	move_clock(queue, complete_ns);
	size_t index = find_group(queue, init_ns);
	struct init_group *group = &queue->groups.items[index];

	derived->qd_init = group->ahead++;
	derived->ibca = in_flight_before(queue, index);
	derived->iaca = queue->clock.depth - 1 - derived->ibca;
	derived->iacb = queue->completions - group->completions_at_init -
			(derived->qd_init - derived->ibca);
	derived->service_ns =
		complete_ns -
		(queue->completions ? MAX(init_ns, queue->last_completion_ns) : init_ns);
	fine_ns busy = queue->clock.reading - group->clock_at_init + queue->remainder;
	derived->busy_ns = (int64_t)(busy >> FINE_BITS);
	queue->remainder = (uint32_t)busy;

	group->in_flight--;
	for (size_t node = index; node < queue->groups.count; node |= node + 1)
		queue->groups.items[node].tree_sum--;
	queue->completions++;
	queue->last_completion_ns = complete_ns;
	if (!--queue->clock.depth)
		queue->groups.count = 0;
}

void queue_restart_busy(struct queue *queue, int64_t now_ns)
{
	move_clock(queue, now_ns);
	queue->remainder = 0;
	vector_for_each(group, &queue->groups)
		group->clock_at_init = queue->clock.reading;
}

struct error *queue_copy(struct queue *copy, const struct queue *queue)
{
	struct queue made = *queue;
	memset(&made.groups, 0, sizeof(made.groups));
	TRY(vector_reserve(&made.groups, queue->groups.count));
	vector_for_each(group, &queue->groups)
		made.groups.items[made.groups.count++] = *group;
	*copy = made;
	return NULL;
}

void queue_free(struct queue *queue)
{
	vector_free(&queue->groups);
}
