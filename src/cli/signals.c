#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "base/numbers.h"

static const char *volatile draft_path;
static volatile sig_atomic_t interrupted;

/* One that is ignored, as under nohup, or that already has a handler, is left alone. */
static void handle_ending_signals(struct sigaction action)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction before;
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}

static void remove_draft_and_end(int number)
{
	if (draft_path)
		unlink(draft_path);
	raise(number);
}

void remove_on_signal(const char *path)
{
	draft_path = path;
	if (path)
		handle_ending_signals((struct sigaction){ .sa_handler = remove_draft_and_end,
							  .sa_flags = SA_RESETHAND });
}

static void note_interruption(int number)
{
	interrupted = number;
}

void catch_interruptions(void)
{
	/* The write then fails, and its error says why. */
	signal(SIGXFSZ, SIG_IGN);
	handle_ending_signals((struct sigaction){ .sa_handler = note_interruption });
}

bool was_interrupted(void)
{
	return interrupted;
}
