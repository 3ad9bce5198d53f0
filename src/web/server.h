/* The viewer's HTTP server: on loopback, and only for whoever has its random token. */
#pragma once

#include "web/session.h"

#define TOKEN_LENGTH 32

struct server_options {
	const char *trace, *base; /* the latter may be NULL */
	int port;		  /* 0 for any that is free */
	const char *query;	  /* of the first view; may be "" */
};

struct server {
	int port;
	char *address;
	/* Leads this user to that address, once. Others can read a browser's command line. */
	char *ticket_address;

	/* The rest is private. */
	struct MHD_Daemon *daemon;
	struct session session;
	char token[TOKEN_LENGTH + 1], ticket[TOKEN_LENGTH + 1];
	bool ticket_is_spent;
};

/* The options' text must outlive the server. */
MUST_CHECK struct error *server_start(const struct server_options *options, struct server **result);
void server_free(struct server *server);
DEFINE_CLEANUP(struct server *, server_free)

/* Answers what has come in, waiting up to a fraction of a second for it. */
MUST_CHECK struct error *server_step(struct server *server);
