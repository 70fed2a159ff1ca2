#include "capture/syscalls/call_object.h"

#include <netinet/in.h>
#include <sys/un.h>

#include "capture/target/objects.h"

bool socket_address_put(struct buffer *out, const uint8_t *bytes, size_t size)
{
	union {
		struct sockaddr any;
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
		struct sockaddr_un local;
	} address;
	memset(&address, 0, sizeof address);
	memcpy(&address, bytes, MIN(size, sizeof address));
	char name[OBJECT_NAME_SIZE];
	if (address.any.sa_family == AF_INET && size >= sizeof address.inet) {
		object_name_inet(name, &address.inet.sin_addr, false, ntohs(address.inet.sin_port),
				 false);
	} else if (address.any.sa_family == AF_INET6 &&
		   size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		object_name_inet(name, &address.inet6.sin6_addr, true,
				 ntohs(address.inet6.sin6_port), false);
	} else if (address.any.sa_family == AF_UNIX &&
		   size > offsetof(struct sockaddr_un, sun_path)) {
		if (!*address.local.sun_path)
			*address.local.sun_path = '@';
		snprintf(name, sizeof name, "%.*s", (int)sizeof address.local.sun_path,
			 address.local.sun_path);
	} else {
		return false;
	}
	buffer_put_text(out, name);
	return true;
}

struct object call_object(const struct call_detail *detail, struct buffer *room)
{
	const struct detail_header *header = &detail->header;
	room->size = 0;
	if (!detail->bytes)
		return (struct object){ OBJECT_NONE };
	if (header->kind == DETAIL_ADDRESS)
		return socket_address_put(room, detail->bytes, header->size) ?
			       (struct object){ OBJECT_SOCKET, .name = buffer_text(room) } :
			       (struct object){ OBJECT_UNKNOWN, .name = UNKNOWN_NAME };
	buffer_put(room, detail->bytes, strnlen((const char *)detail->bytes, header->size));
	buffer_put_text(room, header->is_cut ? "..." : "");
	bool has_kind = header->kind == DETAIL_FILE && header->object_kind < OBJECT_KIND_COUNT;
	return (struct object){ has_kind ? header->object_kind : OBJECT_FILE,
				.name = buffer_text(room) };
}
