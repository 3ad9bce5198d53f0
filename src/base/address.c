#include "base/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

static struct error *not_an_address(const char *text)
{
	return error_usage("'%s' is not an address and port; write it like 9477 (on loopback), "
			   "10.0.0.5:9477, [::1]:9477, or 0.0.0.0:9477 for every interface",
			   text);
}

struct error *listen_address_parse(const char *text, union listen_address *address)
{
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
	if (!*digits || digits[strspn(digits, "0123456789")])
		return not_an_address(text);
	int64_t port;
	struct error *error = parse_integer(digits, 0, UINT16_MAX, &port);
	if (error)
		return error_wrap(error, "the port");
	AUTO_FREE char *host = strndup(text, colon ? colon - text : 0);
	if (!host)
		return error_no_memory();
	if (*host == '[' && text_ends_with(host, "]")) {
		host[strlen(host) - 1] = '\0';
		address->v6 = (struct sockaddr_in6){ AF_INET6, htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1 ?
			       NULL :
			       not_an_address(text);
	}
	address->v4 = (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	if (!*host || strcmp(host, "localhost") == 0)
		return NULL;
	return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1 ? NULL : not_an_address(text);
}

struct address_text listen_address_format(const union listen_address *address)
{
	struct address_text result;
	char host[INET6_ADDRSTRLEN];
	if (address->any.sa_family == AF_INET6)
		snprintf(result.text, sizeof(result.text), "[%s]:%d",
			 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			 ntohs(address->v6.sin6_port));
	else
		snprintf(result.text, sizeof(result.text), "%s:%d",
			 inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			 ntohs(address->v4.sin_port));
	return result;
}

int listen_address_bind(union listen_address *address)
{
	int family = address->any.sa_family;
	socklen_t size = family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(fd, &address->any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, &address->any, &size) != 0)
		return -1;
	return TAKE_FD(fd);
}
