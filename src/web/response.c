#include "web/response.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum MHD_Result http_respond(struct MHD_Connection *connection, unsigned status,
			     const struct http_header *headers, size_t count, char *body)
{
	struct MHD_Response *response =
		body ? MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE) :
		       NULL;
	if (!response) {
		free(body);
		return MHD_NO;
	}
	bool is_whole = MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	for (size_t i = 0; i < count; i++)
		is_whole &= MHD_add_response_header(response, headers[i].name, headers[i].value) ==
			    MHD_YES;
	enum MHD_Result result =
		is_whole ? MHD_queue_response(connection, status, response) : MHD_NO;
	MHD_destroy_response(response);
	return result;
}
