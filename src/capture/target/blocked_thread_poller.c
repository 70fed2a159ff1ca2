#include "capture/target/blocked_thread_poller.h"

#include <asm/perf_regs.h>
#include <sys/uio.h>

#include "base/text.h"
#include "capture/target/procfs.h"
#include "kernel/system/wait_cause.h"

enum { COPIED_PAGES = 16, SYSCALL_WORDS = 9 };

// In both, the stack pointer has the lower number.
#if defined(__x86_64__)
#define REGISTER_MASK (UINT64_C(1) << PERF_REG_X86_SP | UINT64_C(1) << PERF_REG_X86_IP)
#else
#define REGISTER_MASK (UINT64_C(1) << PERF_REG_ARM64_SP | UINT64_C(1) << PERF_REG_ARM64_PC)
#endif

// What a read or a write is on. A file is not looked at, as its file system may be what hangs.
static unsigned descriptor_clues(struct thread_id thread, uint64_t fd)
{
	char path[64], target[16] = "";
	snprintf(path, sizeof path, "/proc/%d/fd/%d", thread.tid, (int)fd);
	if (readlink(path, target, sizeof target - 1) > 0 &&
	    (text_starts_with(target, "pipe:") || text_starts_with(target, "socket:")))
		return CLUE_PIPE;
	struct task_stat stat;
	return procfs_read_stat(thread.pid, thread.tid, &stat) && stat.state == 'D' ? CLUE_DISK : 0;
}

// `words` are the call's number and its arguments.
static enum wait_reason find_reason(struct thread_id thread, const uint64_t *words)
{
	struct wait_evidence evidence = { (int64_t)words[0], { words[1], words[2] } };
	SCOPED(buffer_deinit) struct buffer function = { 0 };
	if (procfs_read(thread.pid, thread.tid, "wchan", &function))
		evidence.clues = wait_clues(buffer_text(&function));
	const char *call = syscall_name(evidence.syscall);
	if (evidence.syscall == NO_SYSCALL)
		evidence.clues |= CLUE_PAGE_FAULT;
	else if (call && (strstr(call, "read") || strstr(call, "write")) && !strstr(call, "link"))
		evidence.clues |= descriptor_clues(thread, words[1]);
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
	enum wait_reason reason = find_reason(thread, words);
	if (!procfs_read(thread.pid, thread.tid, "syscall", &after) ||
	    !text_equal(buffer_text(&before), buffer_text(&after)))
		return false;

	uint8_t *bytes;
	size_t registers_size = 2 * sizeof *registers;
	*out = (struct blocked_thread){
		.chunk = chunk_create(registers_size + size, &bytes),
		.ip = registers[1],
		.reason = reason,
	};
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
