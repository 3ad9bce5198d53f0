#include "web/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/random.h>

#include "base/address.h"
#include "base/memory_file.h"
#include "base/text.h"
#include "web/response.h"
#include "web/routes.h"

#define STEP_MS 300
/* An address holds the whole state of the view. */
#define CONNECTION_BYTES (1 * MIB)
#define MAX_CONNECTIONS 256
#define IDLE_SECONDS 600

#define PAGE_POLICY                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " \
	"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
#define NO_TOKEN                                                                               \
	"This address lacks the token that 'ioledger view' printed, which is new each time.\n" \
	"To open an old bookmark, run: ioledger view TRACE --state 'BOOKMARK'\n"

static struct error *make_token(char *token)
{
	uint8_t bytes[TOKEN_LENGTH / 2];
	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return error_system(errno, "cannot make a random token");
	for (size_t i = 0; i < sizeof(bytes); i++)
		sprintf(token + 2 * i, "%02x", bytes[i]);
	return NULL;
}

/* In the same time wherever they differ. */
static bool begins_with_token(const char *path, const char *token)
{
	if (strnlen(path, TOKEN_LENGTH + 1) <= TOKEN_LENGTH || *path++ != '/')
		return false;
	volatile char difference = 0;
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		difference |= path[i] ^ token[i];
	return !difference;
}

/* A page of another site can make its own name lead here. A tunnel may change the port. */
static bool is_local_host(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	for (size_t i = 0; host && i < ARRAY_SIZE(names); i++) {
		if (strncasecmp(host, names[i], strlen(names[i])) != 0)
			continue;
		const char *port = host + strlen(names[i]);
		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

/* Takes over `body`. `header` is its type, or for a redirection where that leads. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
			       const char *header, char *body)
{
	const struct http_header headers[] = {
		{ status == MHD_HTTP_SEE_OTHER ? "Location" : "Content-Type", header },
		{ "Content-Security-Policy", PAGE_POLICY },
		{ "Referrer-Policy", "no-referrer" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Cache-Control", "no-store" },
	};
	return http_respond(connection, status, headers, ARRAY_SIZE(headers), body);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
			      const char *message)
{
	return respond(connection, status, "text/plain; charset=utf-8", strdup(message));
}

static enum MHD_Result take_parameter(void *target, enum MHD_ValueKind kind, const char *name,
				      const char *value)
{
	(void)kind;
	struct exchange *exchange = target;
	exchange->parameters.items[exchange->parameters.count++] =
		(struct parameter){ name, value ? value : "" };
	return MHD_YES;
}

static struct error *run_route(struct server *server, struct MHD_Connection *connection,
			       struct exchange *exchange, char **body)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	size_t count = MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
	TRY(vector_reserve(&exchange->parameters, count));
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, exchange);
	TRY(memory_file_open(&memory));
	exchange->body = memory.file;
	bool found;
	TRY(routes_answer(&server->session, exchange, &found));
	return found ? memory_file_take(&memory, body) : NULL;
}

static enum MHD_Result answer(struct server *server, struct MHD_Connection *connection,
			      struct exchange exchange)
{
	char *body = NULL;
	struct error *error = run_route(server, connection, &exchange, &body);
	vector_free(&exchange.parameters);
	if (!error)
		return body ? respond(connection, MHD_HTTP_OK, exchange.content_type, body) :
			      refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
	enum MHD_Result result = respond(
		connection,
		error->kind == ERROR_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR,
		"text/plain; charset=utf-8", text_for_terminal(error->message));
	error_free(error);
	return result;
}

/*
 * Whether this user owns the client's socket. Another user can read the ticket from the browser's
 * command line, and be quicker with it.
 */
static bool is_from_this_user(struct MHD_Connection *connection, int port)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
	if (!info)
		return false;
	const struct sockaddr_in *client = (const void *)info->client_addr;

	/* A socket that is closing may be listed as root's, so the state counts too. */
	char wanted[64], line[256], own_uid[16], uid[16];
	snprintf(wanted, sizeof(wanted), ": %08X:%04X %08X:%04X %02X ", client->sin_addr.s_addr,
		 ntohs(client->sin_port), htonl(INADDR_LOOPBACK), port, TCP_ESTABLISHED);
	snprintf(own_uid, sizeof(own_uid), "%u", geteuid());
	AUTO(fclose) FILE *sockets = fopen("/proc/net/tcp", "re");
	while (sockets && fgets(line, sizeof(line), sockets)) {
		const char *found = strstr(line, wanted);
		if (found)
			return sscanf(found + strlen(wanted), "%*s %*s %*s %15s", uid) == 1 &&
			       strcmp(uid, own_uid) == 0;
	}
	return false;
}

static enum MHD_Result handle(void *target, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_bytes, void **progress)
{
	(void)version, (void)upload;
	struct server *server = target;
	/* An answer before the request has ended would close the connection. */
	if (!*progress || *upload_bytes) {
		*progress = server;
		return *upload_bytes ? MHD_NO : MHD_YES;
	}
	if (!is_local_host(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"The viewer answers only as localhost. From elsewhere, use an ssh tunnel.\n");
	if (!server->ticket_is_spent && begins_with_token(path, server->ticket) &&
	    is_from_this_user(connection, server->port)) {
		server->ticket_is_spent = true;
		return respond(connection, MHD_HTTP_SEE_OTHER, server->address, strdup(""));
	}
	if (!begins_with_token(path, server->token) || path[1 + TOKEN_LENGTH] != '/')
		return refuse(connection, MHD_HTTP_FORBIDDEN, NO_TOKEN);
	bool is_post = strcmp(method, "POST") == 0;
	if (!is_post && strcmp(method, "GET") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET or POST.\n");
	return answer(server, connection,
		      (struct exchange){ path + TOKEN_LENGTH + 2, is_post,
					 .content_type = "application/json" });
}

static struct error *listen_on_loopback(int *port, int *result)
{
	union listen_address address = {
		.v4 = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } }
	};
	if ((*result = listen_address_bind(&address)) < 0)
		return errno == EADDRINUSE ?
			       error_new("port %d is in use; choose another, or leave --port out",
					 *port) :
			       error_system(errno, "cannot listen on 127.0.0.1, port %d", *port);
	*port = ntohs(address.v4.sin_port);
	return NULL;
}

struct error *server_start(const struct server_options *options, struct server **result)
{
	AUTO(server_free) struct server *server = calloc(1, sizeof(*server));
	if (!server)
		return error_no_memory();
	server->session.path = options->trace;
	server->session.base_path = options->base;
	TRY(make_token(server->token));
	TRY(make_token(server->ticket));
	server->port = options->port;
	AUTO_CLOSE int fd = -1;
	TRY(listen_on_loopback(&server->port, &fd));
	server->address = text_format("http://127.0.0.1:%d/%s/%s", server->port, server->token,
				      options->query);
	server->ticket_address =
		text_format("http://127.0.0.1:%d/%s", server->port, server->ticket);
	if (!server->address || !server->ticket_address)
		return error_no_memory();
	server->daemon = MHD_start_daemon(
		MHD_NO_FLAG, 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, TAKE_FD(fd),
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
	if (!server->daemon)
		return error_system(errno, "cannot start the server");
	*result = TAKE(server);
	return NULL;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	session_free(&server->session);
	free(server->address);
	free(server->ticket_address);
	free(server);
}

struct error *server_step(struct server *server)
{
	return MHD_run_wait(server->daemon, STEP_MS) == MHD_YES ?
		       NULL :
		       error_system(errno, "the server failed");
}
