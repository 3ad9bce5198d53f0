/* The loop of the only process that parses binaries. It opens nothing, and is sent descriptors. */
#pragma once

/* Gives up all privilege first. Returns when the namer has closed its end. */
void run_parser(int socket_fd);
