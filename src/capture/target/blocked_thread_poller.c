#include "capture/target/blocked_thread_poller.h"

#include <asm/perf_regs.h>
#include <sys/uio.h>

#include "base/text.h"
#include "capture/target/objects.h"
#include "capture/target/procfs.h"
#include "kernel/system/wait_cause.h"

enum { COPIED_PAGES = 16, SYSCALL_WORDS = 9 };

// In both, the stack pointer has the lower number.
#if defined(__x86_64__)
#define REGISTER_MASK (UINT64_C(1) << PERF_REG_X86_SP | UINT64_C(1) << PERF_REG_X86_IP)
#else
#define REGISTER_MASK (UINT64_C(1) << PERF_REG_ARM64_SP | UINT64_C(1) << PERF_REG_ARM64_PC)
#endif

static bool read_memory(int32_t tid, uint64_t address, void *out, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
	struct iovec local = { out, size }, remote = { (void *)address, size };
	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

// The file itself is not looked at, as its file system may be what hangs.
static struct object describe_descriptor(int32_t tid, uint64_t fd, char name[OBJECT_NAME_SIZE])
{
	char link[64];
	snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, (int)fd);
	ssize_t length = readlink(link, name, OBJECT_NAME_SIZE);
	if (length <= 0 || length == OBJECT_NAME_SIZE)
		return (struct object){ OBJECT_UNKNOWN };
	name[length] = '\0';
	enum object_kind kind = text_starts_with(name, "pipe:")	  ? OBJECT_PIPE :
				text_starts_with(name, "socket:") ? OBJECT_SOCKET :
								    OBJECT_FILE;
	const char *prefix = "anon_inode:";
	size_t skipped = text_starts_with(name, prefix) ? strlen(prefix) : 0;
	return (struct object){ kind, .name = name + skipped };
}

// `words` are the call's number, which is a known one, and its arguments.
static struct object find_object(struct thread_id thread, const uint64_t *words,
				 char name[OBJECT_NAME_SIZE])
{
	enum operand_place place = syscall_operands[words[0]];
	if (place == TAKES_DESCRIPTOR)
		return describe_descriptor(thread.tid, words[1], name);
	if (place == TAKES_FUTEX) {
		uint32_t futex[FUTEX_WORDS];
		bool was_read = read_memory(thread.tid, words[1], futex, sizeof futex);
		return (struct object){ OBJECT_LOCK,
					was_read ? futex_owner(thread, &words[2], futex, false) : 0,
					words[1] };
	}
	int32_t child = awaited_child(place, words[1], words[2]);
	if (child && procfs_read_inner_id(thread.pid, thread.tid) == thread.tid)
		return (struct object){ OBJECT_CHILD, child };
	return (struct object){ place == TAKES_NOTHING ? OBJECT_NONE : OBJECT_UNKNOWN };
}

static enum wait_reason find_reason(struct thread_id thread, const uint64_t *words,
				    enum object_kind kind)
{
	struct wait_evidence evidence = { (int64_t)words[0], { words[1], words[2] } };
	SCOPED(buffer_deinit) struct buffer function = { 0 };
	if (procfs_read(thread.pid, thread.tid, "wchan", &function))
		evidence.clues = wait_clues(buffer_text(&function));
	struct task_stat stat;
	if (evidence.syscall == NO_SYSCALL)
		evidence.clues |= CLUE_PAGE_FAULT;
	else if (kind == OBJECT_PIPE || kind == OBJECT_SOCKET)
		evidence.clues |= CLUE_PIPE;
	else if (kind == OBJECT_FILE && procfs_read_stat(thread.pid, thread.tid, &stat) &&
		 stat.state == 'D')
		evidence.clues |= CLUE_DISK;
	return wait_reason_from(&evidence);
}

// Stops at the first page that cannot be read, which is usually the stack's end.
static size_t copy_stack(int32_t tid, uint64_t sp, uint8_t bytes[COPIED_PAGES * STACK_PAGE])
{
	struct iovec pages[COPIED_PAGES];
	uint64_t address = sp;
	for (size_t i = 0; i < COPIED_PAGES; i++) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
		pages[i] = (struct iovec){ (void *)address, STACK_PAGE - address % STACK_PAGE };
		address += pages[i].iov_len;
	}
	ssize_t size = process_vm_readv(tid, &(struct iovec){ bytes, address - sp }, 1, pages,
					COPIED_PAGES, 0);
	return MAX(size, 0);
}

bool blocked_thread_poll(struct thread_id thread, struct blocked_thread *out)
{
	// The call's number, its arguments if it is one, and the two registers; or "running".
	SCOPED(buffer_deinit) struct buffer before = { 0 };
	SCOPED(buffer_deinit) struct buffer after = { 0 };
	if (!procfs_read(thread.pid, thread.tid, "syscall", &before))
		return false;
	uint64_t words[SYSCALL_WORDS];
	size_t count = 0;
	for (char *next = buffer_text(&before), *end; count < SYSCALL_WORDS; next = end, count++) {
		words[count] = strtoull(next, &end, 0);
		if (end == next)
			break;
	}
	if (count < 3 || !words[count - 2])
		return false;
	const uint64_t *registers = &words[count - 2];
	uint8_t copy[COPIED_PAGES * STACK_PAGE];
	size_t size = copy_stack(thread.tid, registers[0], copy);
	char name[OBJECT_NAME_SIZE];
	const char *syscall = count == SYSCALL_WORDS ? syscall_name((int64_t)words[0]) : NULL;
	struct object object = syscall ? find_object(thread, words, name) : (struct object){ 0 };
	enum wait_reason reason = find_reason(thread, words, object.kind);
	if (!procfs_read(thread.pid, thread.tid, "syscall", &after) ||
	    !text_equal(buffer_text(&before), buffer_text(&after)))
		return false;

	uint8_t *bytes;
	size_t registers_size = 2 * sizeof *registers;
	size_t name_size = object.name ? strlen(object.name) + 1 : 0;
	*out = (struct blocked_thread){
		.chunk = chunk_create(registers_size + size + name_size, &bytes),
		.ip = registers[1],
		.reason = reason,
		.syscall = syscall,
		.object = object,
	};
	if (object.name)
		out->object.name = memcpy(bytes + registers_size + size, object.name, name_size);
	memcpy(bytes, registers, registers_size);
	memcpy(bytes + registers_size, copy, size);
	out->stack = (struct raw_stack){
		.regs = { PERF_SAMPLE_REGS_ABI_64, REGISTER_MASK, { bytes, 2 } },
		.segments = { { .bytes = bytes + registers_size, .size = size } },
		.segment_count = 1,
		.end = STACK_CUT_COPY,
	};
	return true;
}
