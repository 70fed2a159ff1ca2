// What BPF and the poller share when they turn a system call's operand into an object.
#pragma once

#include "capture/target/target.h"
#include "format/object.h"
#include "kernel/system/syscalls.h"

enum { OBJECT_NAME_SIZE = 256 };

// "10.0.0.2:5432" or "[::1]:80"; with `is_local`, "local 0.0.0.0:80". The address is in network
// order.
void object_name_inet(char name[OBJECT_NAME_SIZE], const void *address, bool is_v6, uint16_t port,
		      bool is_local);

// The thread that holds the glibc mutex, or the priority-inheriting futex, for which `waiter` is
// blocked. 0 if the futex is neither, or if its owner cannot be told. `arguments` are the call's
// second and third, and `ids_are_ours` says that the waiter is known to be in our pid namespace.
int32_t futex_owner(struct thread_id waiter, const uint64_t arguments[2],
		    const uint32_t words[FUTEX_WORDS], bool ids_are_ours);

// The child that wait4 or waitid asks for, in the caller's namespace. 0 if it takes any, and for
// other calls.
int32_t awaited_child(enum operand_place place, uint64_t first, uint64_t second);
