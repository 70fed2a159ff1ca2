#include "capture/bpf/operand_decoder.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/target/objects.h"
#include "kernel/system/wait_cause.h"

_Static_assert((int)OPERAND_TEXT_SIZE == (int)OBJECT_NAME_SIZE, "a name replaces the text");

#define CUT "..."

static struct object decode_path(struct operand *operand)
{
	char *text = operand->text;
	size_t length = OPERAND_TEXT_SIZE - operand->path.start;
	const char *prefix = !operand->path.is_whole ? CUT : length ? "" : "/";
	if (!length && !operand->path.is_whole)
		return (struct object){ OBJECT_UNKNOWN };
	size_t room = OPERAND_TEXT_SIZE - 1 - strlen(CUT);
	if (length > room) {
		length = room;
		prefix = CUT;
	}
	size_t start = strlen(prefix);
	memmove(text + start, text + OPERAND_TEXT_SIZE - length, length);
	memcpy(text, prefix, start);
	text[start + length] = '\0';
	return (struct object){ OBJECT_FILE, .name = text };
}

static struct object decode_given_path(struct operand *operand)
{
	if (!memchr(operand->text, '\0', operand->path.size)) {
		if (operand->path.size < OPERAND_TEXT_SIZE)
			return (struct object){ OBJECT_UNKNOWN };
		memcpy(operand->text + OPERAND_TEXT_SIZE - sizeof CUT, CUT, sizeof CUT);
	}
	return (struct object){ *operand->text ? OBJECT_FILE : OBJECT_UNKNOWN,
				.name = operand->text };
}

static enum object_kind socket_kind(const struct operand *operand, bool has_peer)
{
	return operand->peer_is_server ? OBJECT_SERVER : has_peer ? OBJECT_CLIENT : OBJECT_SOCKET;
}

static struct object decode_unix(struct operand *operand)
{
	char *text = operand->text;
	text[operand->unix_socket.length] = '\0';
	if (!*text) // An abstract address, which ss and /proc also write so.
		*text = '@';
	size_t length = strlen(text);
	int32_t pid = operand->unix_socket.pid;
	if (pid)
		snprintf(text + length, OPERAND_TEXT_SIZE - length, " (%.*s, pid %d)",
			 TASK_NAME_SIZE, operand->unix_socket.comm, pid);
	return (struct object){ socket_kind(operand, pid != 0), pid, .name = text };
}

static struct object name_by_inode(struct operand *operand, enum object_kind kind, const char *type)
{
	snprintf(operand->text, OPERAND_TEXT_SIZE, "%s:[%" PRIu64 "]", type, operand->inode);
	return (struct object){ kind, .name = operand->text };
}

static struct object decode_futex(const struct entry *entry, unsigned waker_clues,
				  const struct wait_fields *wait)
{
	struct object lock = { OBJECT_LOCK, .address = entry->first_argument };
	// After a wake-up through the futex, the thread that was waited for has let go of it.
	bool is_still_held = wait->unfinished || (wait->waker_kind && !(waker_clues & CLUE_LOCK));
	const uint64_t arguments[] = { entry->regs[REGISTER_ARG1], entry->regs[REGISTER_ARG2] };
	if (is_still_held && entry->wait.blocked_ns)
		lock.id = futex_owner((struct thread_id){ entry->pid, entry->tid }, arguments,
				      entry->operand.futex_words, entry->operand.ids_are_ours);
	return lock;
}

static struct object decode_operand(struct entry *entry, unsigned waker_clues,
				    const struct wait_fields *wait)
{
	struct operand *operand = &entry->operand;
	switch (operand->kind) {
	case OPERAND_NONE:
		return (struct object){ OBJECT_NONE };
	case OPERAND_NOT_READY: {
		bool was_woken = wait->reason == WAIT_PIPE && !wait->unfinished &&
				 wait->waker_kind != WAKER_TIMER;
		return (struct object){ was_woken ? OBJECT_UNKNOWN : OBJECT_NONE };
	}
	case OPERAND_PATH:
		return decode_path(operand);
	case OPERAND_GIVEN_PATH:
		return decode_given_path(operand);
	case OPERAND_PIPE:
		return name_by_inode(operand, OBJECT_PIPE, "pipe");
	case OPERAND_SOCKET:
		return name_by_inode(operand, OBJECT_SOCKET, "socket");
	case OPERAND_INET:
		object_name_inet(operand->text, operand->inet.address, operand->inet.is_v6,
				 operand->inet.port, operand->inet.is_local);
		return (struct object){ socket_kind(operand, !operand->inet.is_local),
					.name = operand->text };
	case OPERAND_UNIX:
		return decode_unix(operand);
	case OPERAND_FUTEX:
		return decode_futex(entry, waker_clues, wait);
	default:
		return (struct object){ OBJECT_UNKNOWN };
	}
}

// It is the child whose exit, or whose exec after vfork, ended the wait; or the one asked for.
static struct object decode_child(struct entry *entry, unsigned waker_clues,
				  const struct wait_fields *wait)
{
	int32_t asked = !entry->operand.ids_are_ours ?
				0 :
				awaited_child(syscall_operands[entry->syscall],
					      entry->first_argument, entry->regs[REGISTER_ARG1]);
	const char *call = syscall_name(entry->syscall);
	bool by_child = (waker_clues & CLUE_CHILD_EXIT) || text_equal(call, "vfork") ||
			text_starts_with(call, "clone");
	if (wait->waker_pid && by_child && (!asked || asked == wait->waker_pid)) {
		text_copy(entry->operand.text, OPERAND_TEXT_SIZE, wait->waker_comm);
		return (struct object){ OBJECT_CHILD, wait->waker_pid,
					.name = entry->operand.text };
	}
	return (struct object){ asked ? OBJECT_CHILD : OBJECT_UNKNOWN, asked };
}

static struct object decode_cpu_holder(const struct entry *entry)
{
	const struct cpu_holder *holder = &entry->cpu_holder;
	if (holder->kind == HOLDER_PROCESS)
		return (struct object){ OBJECT_CPU, holder->pid, .name = holder->name };
	if (holder->kind == HOLDER_QUOTA)
		return (struct object){ OBJECT_QUOTA, .name = holder->name };
	return (struct object){ entry->wait.blocked_ns ? OBJECT_NONE : OBJECT_UNKNOWN };
}

void decode_objects(struct entry *entry, unsigned waker_clues, struct sample_fields *out)
{
	if (entry->kind == ENTRY_WAIT)
		out->wait.cpu_holder = decode_cpu_holder(entry);
	if (entry->syscall < 0)
		return;
	out->syscall = syscall_name(entry->syscall);
	if (!out->syscall) {
		out->syscall = UNKNOWN_NAME;
		out->object.kind = OBJECT_UNKNOWN;
	} else if (out->wait.reason == WAIT_CHILD) {
		out->object = decode_child(entry, waker_clues, &out->wait);
	} else {
		out->object = decode_operand(entry, waker_clues, &out->wait);
	}
}
