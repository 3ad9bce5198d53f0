#include "web/peer.h"

#include <netinet/tcp.h>
#include <string.h>

#include "base/cleanup.h"

bool peer_is_this_user(const struct sockaddr_in *client, int port)
{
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
