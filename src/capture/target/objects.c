#include "capture/target/objects.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <sys/wait.h>

#include "capture/target/procfs.h"

void object_name_inet(char name[OBJECT_NAME_SIZE], const void *address, bool is_v6, uint16_t port,
		      bool is_local)
{
	struct in6_addr bytes = { 0 };
	memcpy(&bytes, address, is_v6 ? sizeof bytes : sizeof(struct in_addr));
	bool is_mapped = is_v6 && IN6_IS_ADDR_V4MAPPED(&bytes);
	is_v6 &= !is_mapped;
	char text[INET6_ADDRSTRLEN];
	inet_ntop(is_v6 ? AF_INET6 : AF_INET, &bytes.s6_addr32[is_mapped ? 3 : 0], text,
		  sizeof text);
	snprintf(name, OBJECT_NAME_SIZE, is_v6 ? "%s[%s]:%u" : "%s%s:%u", is_local ? "local " : "",
		 text, port);
}

// The owner's id in the waiter's own namespace, or 0.
static int32_t read_owner(const uint64_t arguments[2], const uint32_t words[FUTEX_WORDS])
{
	enum { LOCK, COUNT, OWNER, USERS, KIND }; // glibc's struct __pthread_mutex_s.
	enum { CONTENDED = 2, KNOWN_KIND_BITS = 0x3ff };
	uint32_t command = arguments[0] & FUTEX_CMD_MASK, expected = arguments[1];
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return (int32_t)(words[LOCK] & FUTEX_TID_MASK);
	if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !words[USERS] ||
	    words[KIND] & ~KNOWN_KIND_BITS || words[OWNER] & ~FUTEX_TID_MASK)
		return 0;
	bool is_robust =
		(expected & FUTEX_WAITERS) && (words[LOCK] & FUTEX_TID_MASK) == words[OWNER];
	return is_robust || (expected == CONTENDED && words[LOCK]) ? (int32_t)words[OWNER] : 0;
}

int32_t futex_owner(struct thread_id waiter, const uint64_t arguments[2],
		    const uint32_t words[FUTEX_WORDS], bool ids_are_ours)
{
	int32_t owner = read_owner(arguments, words);
	if (!owner)
		return 0;
	// Other data can look like a mutex, so the owner must be a thread that could hold it.
	bool is_shared = !(arguments[0] & FUTEX_PRIVATE_FLAG);
	if (procfs_read_inner_id(is_shared && ids_are_ours ? owner : waiter.pid, owner) == owner)
		return owner;
	if (ids_are_ours) // A process that has died since can no longer be asked.
		return procfs_read_inner_id(waiter.pid, waiter.tid) < 0 ? owner : 0;
	SCOPED(vector_release) thread_vector threads = { 0 };
	process_list_threads(waiter.pid, &threads);
	vector_for_each(thread, &threads)
		if (procfs_read_inner_id(thread->pid, thread->tid) == owner)
			return thread->tid;
	return 0;
}

int32_t awaited_child(enum operand_place place, uint64_t first, uint64_t second)
{
	if (place == TAKES_PID)
		return MAX((int32_t)first, 0);
	return place == TAKES_ID_TYPE && (idtype_t)first == P_PID ? (int32_t)second : 0;
}
