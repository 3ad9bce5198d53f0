/* ioledger view: serves the viewer, and opens a browser. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "base/privilege.h"
#include "cli/messages.h"
#include "cli/pictures.h"
#include "cli/progress_line.h"
#include "web/server.h"
#include "web/state.h"

struct settings {
	struct picture_settings picture;
	int64_t port;
	bool no_browser;
	const char *state, *base;
};

static struct error *set_port(void *field, const char *value)
{
	return parse_integer(value, 0, UINT16_MAX, field);
}

static struct error *set_state(void *field, const char *value)
{
	const char *query = strchrnul(value, '?');
	bool is_address = *query || strstr(value, "://");
	for (const char *next = query; *next; next++)
		is_address &= *next > ' ' && *next <= '~';
	if (!is_address)
		return error_usage("that is not an address; copy it whole from the browser");
	*(const char **)field = query;
	return NULL;
}

static const struct option_spec serving_options[] = {
	{ "baseline", 0, "TRACE", "offer a comparison with this trace", option_set_text,
	  SETTING(base), .offer = offer_traces },
	{ "port", 0, "PORT", "listen on this port of 127.0.0.1; by default any that is free",
	  set_port, SETTING(port) },
	{ "no-browser", 0, NULL, "only print the address", option_set_true, SETTING(no_browser) },
	{ "state", 0, "ADDRESS", "begin with the view of a bookmark from an earlier run", set_state,
	  SETTING(state) },
	{ NULL },
};

static volatile sig_atomic_t stop_requested;

static void request_stop(int signal_number)
{
	stop_requested = signal_number;
}

/* Without a desktop, xdg-open would start a browser in this terminal. */
static bool open_browser(const char *address)
{
	const char *wayland = getenv("WAYLAND_DISPLAY"), *x11 = getenv("DISPLAY");
	if (!(wayland && *wayland) && !(x11 && *x11))
		return false;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	/* So that Ctrl-C here does not close the browser. */
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	pid_t pid;
	int failure = posix_spawnp(&pid, "xdg-open", &actions, &attributes,
				   (char *[]){ "xdg-open", (char *)address, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !failure;
}

/* Mistakes in the options are told here, and not only on the page. */
static struct error *check_view(const char *trace, struct settings *settings)
{
	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO(dataset_close) struct dataset *base = NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	TRY(open_traces((char *[]){ (char *)trace }, 1, false, &dataset));
	TRY(warn_of_losses(dataset, (struct detail_use){ &settings->picture.selection, ALL_DETAILS,
							 .reads[TABLE_FILE_IO] = true,
							 .reads[TABLE_IO_WAIT] = true }));
	if (settings->base) {
		TRY(open_traces((char *[]){ (char *)settings->base }, 1, false, &base));
		TRY(warn_of_losses(base, (struct detail_use){ .summed = ALL_DETAILS }));
	}
	TRY(plan_make(&settings->picture.arrangement,
		      &(struct plan_options){ .table = settings->picture.selection.table }, &plan));
	return filters_make(dataset, &settings->picture.selection, &filters);
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	AUTO_FREE char *newest = NULL;
	AUTO_FREE char *query = NULL;
	if (!invocation->operands.count)
		TRY(choose_newest_trace(&newest));
	const char *trace = newest ? newest : invocation->operands.words[0];
	TRY(apply_preset(&settings->picture));
	TRY(state_as_query(&settings->picture.selection, &settings->picture.arrangement, &query));
	if (settings->state && *query)
		return error_usage("--state gives the whole view; leave out the other options");
	bool was_root = geteuid() == 0;
	TRY(drop_privilege_for(trace));
	TRY(check_view(trace, settings));

	AUTO(server_free) struct server *server = NULL;
	TRY(server_start(&(struct server_options){ trace, settings->base, settings->port,
						   settings->state ? settings->state : query },
			 &server));
	/* A second signal ends even a long query. */
	struct sigaction stopping = { .sa_handler = request_stop, .sa_flags = SA_RESETHAND };
	sigaction(SIGINT, &stopping, NULL);
	sigaction(SIGTERM, &stopping, NULL);
	printf("%s\n", server->address);
	progress_line_stop();
	fflush(stdout);
	bool opened = !settings->no_browser && !was_root && open_browser(server->ticket_address);
	int port = server->port;
	if (opened)
		say("Opening that address in your browser. Ctrl-C stops the viewer.");
	else
		say("Open that address in a browser; from another machine, after 'ssh -L %d:127.0.0.1:%d "
		    "HOST'. Ctrl-C stops the viewer.",
		    port, port);
	while (!stop_requested)
		TRY(server_step(server));
	return NULL;
}

const struct command view_command = {
	.name = "view",
	.summary = "Explore a trace in the browser, with graphs and a pivot table",
	TAKES_A_TRACE,
	.details = "It prints the address of the page, and serves it until Ctrl-C. The "
		   "arranging and selecting options set the first view.\n",
	.examples = "ioledger view t.db\n"
		    "ioledger view t.db --by io_type,path --from load --port 8400\n",
	.groups = GROUPS({ "Serving", serving_options }, PICTURE_GROUPS),
	.settings_size = sizeof(struct settings),
	.run = run,
};
