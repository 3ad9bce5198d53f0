/* Messages on a SOCK_SEQPACKET socket, each of which may carry a descriptor. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* `fd` may be -1, and stays the caller's. */
bool message_send(int socket_fd, const void *message, size_t size, int fd);
/* Returns its length, even if over `size`, or -1. Takes a descriptor only if `fd` is not NULL. */
ssize_t message_receive(int socket_fd, void *message, size_t size, int *fd);
