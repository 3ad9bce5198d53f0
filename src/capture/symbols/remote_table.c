#include "capture/symbols/remote_table.h"

#include "base/cleanup.h"
#include "base/message.h"

#define MAX_SITES 16384

struct dated_site {
	struct site site;
	struct jit_moment moment;
};

struct remote_table *remote_table_read(struct parser *parser, struct remote_table *old, int fd)
{
	struct parser_request request = { PARSER_LOAD_MAP, old ? old->handle : 0 };
	AUTO_FREE struct remote_table *new = malloc(sizeof(*new));
	AUTO_CLOSE int socket_fd = new ? parser_begin_load(parser, &request) : -1;
	struct map_reply reply;
	if (socket_fd < 0 || !message_send(socket_fd, &request, sizeof(request), fd) ||
	    message_receive(socket_fd, &reply, sizeof(reply), NULL) != sizeof(reply) ||
	    !reply.table)
		return NULL;
	*new = (struct remote_table){ parser, reply.table,
				      .sites = MAP_OF(uint64_t, struct dated_site) };
	struct remote_table *table = old && old->handle == reply.table ? old : TAKE(new);
	table->code_count = reply.code_count;
	table->is_dump = reply.is_dump;
	table->bytes = reply.bytes;
	return table;
}

static void forget_sites(struct remote_table *table)
{
	for (size_t i = 0; i < table->sites.count; i++)
		free(((struct dated_site *)map_value_at(&table->sites, i))->site.function);
	map_clear(&table->sites);
}

void remote_table_free(struct remote_table *table)
{
	if (!table)
		return;
	struct parser_request request = { PARSER_FREE_MAP, table->handle };
	message_send(table->parser->socket_fd, &request, sizeof(request), -1);
	forget_sites(table);
	map_free(&table->sites);
	free(table);
}

struct error *remote_table_site(struct remote_table *table, uint64_t address,
				struct jit_moment moment, const struct site **site)
{
	struct dated_site *dated = map_get(&table->sites, &address);
	*site = NULL;
	if (!dated || memcmp(&dated->moment, &moment, sizeof(moment)) != 0) {
		struct site_reply reply;
		struct parser_request request = { PARSER_DESCRIBE_JIT, table->handle, address,
						  moment };
		if (!parser_ask(table->parser, &request, &reply))
			return NULL;
		AUTO_FREE char *function = *reply.function ? strdup(reply.function) : NULL;
		dated = function || !*reply.function ? map_put(&table->sites, &address, NULL) :
						       NULL;
		if (!dated)
			return error_no_memory();
		free(dated->site.function);
		*dated = (struct dated_site){ { TAKE(function), reply.rule }, moment };
	}
	*site = &dated->site;
	return NULL;
}

void remote_table_trim(struct remote_table *table)
{
	if (table && table->sites.count > MAX_SITES)
		forget_sites(table);
}
