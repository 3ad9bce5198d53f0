#include "cli/top/screen.h"

#include "cli/top/terminal.h"
#include "top/interval_builder.h"

/* A resize that comes just before the wait does not end it. */
#define LONGEST_WAIT_MS 250

/* A condition may fail on one interval's rows, and hold on the next's. */
static struct error *make_pivot(struct screen *screen)
{
	pivot_free(TAKE(screen->pivot));
	remarks_free(&screen->warnings);
	remarks_free(&screen->notes);
	struct error *error =
		view_state_pivot(screen->view, screen->interval, true, &screen->pivot);
	if (error) {
		struct error *failure = ADD_REMARK(&screen->warnings, "%s", error->message);
		error_free(error);
		TRY(failure);
	}
	TRY(interval_warnings(screen->interval, screen->view->table, &screen->warnings));
	TRY(interval_earlier_losses(screen->interval, &screen->notes));
	return loop_device_notes(screen->interval->dataset, screen->view->selection,
				 &screen->notes);
}

static struct error *bring_up_to_date(struct screen *screen)
{
	if (screen->newest && !screen->is_paused) {
		pivot_free(TAKE(screen->pivot));
		interval_free(screen->interval);
		screen->interval = TAKE(screen->newest);
		screen->needs_pivot = true;
	}
	if (TAKE_VALUE(screen->needs_pivot, false))
		TRY(make_pivot(screen));
	return lines_fill(&screen->lines, screen->pivot);
}

static void draw(struct screen *screen)
{
	erase();
	draw_title(screen);
	int end_row = draw_footer(screen);
	if (screen->shows_help)
		draw_help(1, end_row);
	else if (screen->pivot)
		draw_table(screen, 1, end_row);
	refresh();
}

/* Intervals that the screen had no time for are dropped; their losses show as earlier ones. */
static int64_t take_intervals(struct screen *screen, struct feed *feed)
{
	int64_t count = 0;
	bool ended;
	for (struct interval *interval; (interval = feed_next(feed, &ended)); count++) {
		interval_free(screen->newest);
		screen->newest = interval;
	}
	screen->must_quit |= ended;
	return count;
}

static struct error *take_keys(struct screen *screen, bool *took_any)
{
	for (int key; !screen->must_quit && (key = getch()) != ERR; *took_any = true) {
		TRY(take_key(screen, key));
		/* The next key acts on what this one brought about; typing waits for a lull. */
		if (!screen->is_typing)
			TRY(bring_up_to_date(screen));
	}
	return NULL;
}

static struct error *show_intervals(struct screen *screen, struct feed *feed, int64_t count)
{
	TRY(empty_interval(&screen->newest));
	int64_t interval_count = 0;
	for (bool has_changed = true; !screen->must_quit;) {
		if (TAKE_VALUE(has_changed, false)) {
			TRY(bring_up_to_date(screen));
			draw(screen);
		}
		struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { feed_fd(feed), POLLIN } };
		poll(fds, ARRAY_SIZE(fds), LONGEST_WAIT_MS);
		TRY(take_keys(screen, &has_changed));
		int64_t taken = take_intervals(screen, feed);
		interval_count += taken;
		has_changed |= taken > 0;
		/* The last one stays for an interval, as the others did. */
		screen->must_quit |= (count && interval_count > count) ||
				     fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
	}
	return NULL;
}

struct error *screen_run(struct screen *screen, struct feed *feed, int64_t count)
{
	TRY(terminal_open());
	screen->lines = lines_new();
	struct error *error = show_intervals(screen, feed, count);
	terminal_close();
	lines_free(&screen->lines);
	pivot_free(screen->pivot);
	interval_free(screen->interval);
	interval_free(screen->newest);
	remarks_free(&screen->warnings);
	remarks_free(&screen->notes);
	return error;
}
