/* Usage: hold-socket NAME...   Listens at each abstract name, answers nothing, and prints "ready".
 */
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct sockaddr_un address = { .sun_family = AF_UNIX };
		int length =
			snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", argv[i]);
		int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		if (fd < 0 ||
		    bind(fd, (struct sockaddr *)&address,
			 offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0 ||
		    listen(fd, SOMAXCONN) != 0) {
			perror(argv[i]);
			return 1;
		}
	}
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
