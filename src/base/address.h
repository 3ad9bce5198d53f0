/* The TCP address that a server listens on. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

/* All zeros is no address. */
union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[64];
};

/* "9477" and ":9477" are on loopback. No name but localhost is looked up. */
MUST_CHECK struct error *listen_address_parse(const char *text, union listen_address *address);
/* "127.0.0.1:9477" or "[::1]:9477" */
struct address_text listen_address_format(const union listen_address *address);
/* A listening socket that never blocks, or -1 and errno. A port of 0 becomes the one chosen. */
int listen_address_bind(union listen_address *address);
