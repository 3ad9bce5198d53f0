#include "metrics/endpoint.h"

#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory_file.h"
#include "metrics/exposition.h"
#include "web/response.h"

/* Each may hold a whole exposition while its client is slow. */
#define MAX_CONNECTIONS 16
#define IDLE_SECONDS 10
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct endpoint {
	struct MHD_Daemon *daemon;
	struct registry *registry;
};

/* Takes over `body`. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, char *body)
{
	const struct http_header type = { "Content-Type",
					  status == MHD_HTTP_OK ? EXPOSITION_TYPE : PLAIN_TEXT };
	return http_respond(connection, status, &type, 1, body);
}

static struct error *expose(struct registry *registry, char **text)
{
	AUTO_METRIC_SET struct metric_set set = { 0 };
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(registry_read(registry, &set));
	TRY(memory_file_open(&memory));
	put_exposition(memory.file, &set, monotonic_ns());
	return memory_file_take(&memory, text);
}

/* Answering at the first call closes the connection afterwards, so that scrapers hold none. */
static enum MHD_Result handle(void *target, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_bytes, void **progress)
{
	(void)version, (void)upload, (void)upload_bytes, (void)progress;
	const struct endpoint *endpoint = target;
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, strdup("Use GET.\n"));
	if (strcmp(path, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND,
			       strdup("ioledger's metrics are at /metrics.\n"));
	char *text = NULL;
	struct error *error = expose(endpoint->registry, &text);
	if (!error)
		return respond(connection, MHD_HTTP_OK, text);
	text = strdup(error->message);
	error_free(error);
	return respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, text);
}

struct error *endpoint_start(union listen_address *address, struct registry *registry,
			     struct endpoint **result)
{
	AUTO_FREE struct endpoint *endpoint = calloc(1, sizeof(*endpoint));
	if (!endpoint)
		return error_no_memory();
	endpoint->registry = registry;
	struct address_text asked = listen_address_format(address);
	int fd = listen_address_bind(address);
	if (fd < 0 && errno == EADDRINUSE)
		return error_new("%s is in use; give --metrics-listen another port", asked.text);
	if (fd < 0)
		return error_system(errno, "cannot serve metrics on %s", asked.text);
	/* The thread inherits this mask, and must leave every signal to the recording. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	endpoint->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
					    NULL, handle, endpoint, MHD_OPTION_LISTEN_SOCKET, fd,
					    MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
					    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
					    MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!endpoint->daemon)
		return error_system(errno, "cannot start the server of metrics");
	*result = TAKE(endpoint);
	return NULL;
}

void endpoint_stop(struct endpoint *endpoint)
{
	if (endpoint)
		MHD_stop_daemon(endpoint->daemon);
	free(endpoint);
}
