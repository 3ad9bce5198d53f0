/* The viewer's HTTP server: on loopback, and only for whoever has its random token. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct server_options {
	const char *trace, *base; /* the latter may be NULL */
	int port;		  /* 0 for any that is free */
	const char *query;	  /* of the first view; may be "" */
};

struct server;

/* The options' text must outlive the server. */
MUST_CHECK struct error *server_start(const struct server_options *options, struct server **result);
void server_free(struct server *server);
DEFINE_CLEANUP(struct server *, server_free)

int server_port(const struct server *server);
const char *server_address(const struct server *server);
/* Leads this user to that address, once. Others can read a browser's command line. */
const char *server_ticket_address(const struct server *server);

/* Answers what has come in, waiting up to a fraction of a second for it. */
MUST_CHECK struct error *server_step(struct server *server);
