#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* Whether this user owns the socket at `client` that is connected to `port` of 127.0.0.1. */
bool peer_is_this_user(const struct sockaddr_in *client, int port);
