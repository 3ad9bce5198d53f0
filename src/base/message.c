#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool message_send(int socket_fd, const void *message, size_t size, int fd)
{
	union descriptor_room room = { .bytes = { 0 } };
	room.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
	struct msghdr header = { .msg_iov = &(struct iovec){ (void *)message, size },
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = fd < 0 ? 0 : sizeof(room) };
	ssize_t length;
	do
		length = sendmsg(socket_fd, &header, MSG_NOSIGNAL);
	while (length < 0 && errno == EINTR);
	return length == (ssize_t)size;
}

ssize_t message_receive(int socket_fd, void *message, size_t size, int *fd)
{
	union descriptor_room room;
	struct msghdr header = { .msg_iov = &(struct iovec){ message, size },
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = fd ? CMSG_LEN(sizeof(*fd)) : 0 };
	ssize_t length;
	do
		length = recvmsg(socket_fd, &header, MSG_TRUNC | MSG_CMSG_CLOEXEC);
	while (length < 0 && errno == EINTR);
	if (fd && length > 0 && header.msg_controllen >= CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&room.header), sizeof(*fd));
	else if (fd)
		*fd = -1;
	return length;
}
