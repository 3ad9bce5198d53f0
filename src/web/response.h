/* Sends an HTTP response, for the viewer's server and that of the metrics. */
#pragma once

#include <microhttpd.h>

struct http_header {
	const char *name, *value;
};

/* Takes over `body`, which is NULL if memory ran out. Browsers are told not to guess its type. */
enum MHD_Result http_respond(struct MHD_Connection *connection, unsigned status,
			     const struct http_header *headers, size_t count, char *body);
