// Reads what a thread's system call works on. This runs only for an entry that is being written.
#pragma once

#include "extent.h"
#include "files.h"

enum { MAX_WATCHED = 1024 }; // As in an fd_set.

// A search of the descriptors that poll or select was given.
struct ready_search {
	struct task_struct *task;
	bool is_select;
	uint64_t list, write_set; // For select, `list` is the set to read from.
	uint64_t watched, last_file; // Their number so far, and the last of them.
	bool is_ready; // The last one.
};

INLINE bool set_has(struct subject subject, uint64_t set, uint32_t fd)
{
	return set && read_user_word(subject, set + fd / 64 * 8) >> fd % 64 & 1;
}

INLINE long search_ready(uint32_t index, struct ready_search *search, bool is_current)
{
	struct subject subject = { search->task, is_current };
	struct pollfd watch = { -1 };
	if (!search->is_select)
		read_user(subject, &watch, sizeof watch, search->list + index * sizeof watch);
	else if (set_has(subject, search->list, index))
		watch = (struct pollfd){ index, POLLIN };
	else if (set_has(subject, search->write_set, index))
		watch.fd = index;
	if (watch.fd < 0)
		return 0;
	search->watched++;
	search->last_file = (uint64_t)file_at(search->task, watch.fd);
	return search->is_ready = (watch.events & POLLIN) && file_is_readable(search->last_file);
}

static long search_own_ready(uint32_t index, struct ready_search *search)
{
	return search_ready(index, search, true);
}

static long search_other_ready(uint32_t index, struct ready_search *search)
{
	return search_ready(index, search, false);
}

// The file that is ready, or else the only one that is watched; or NULL.
INLINE struct file *find_ready(struct subject subject, const struct entry *entry, bool is_select)
{
	uint64_t first = entry->first_argument, second = entry->regs[REGISTER_ARG1];
	uint32_t count = is_select ? first : second;
	struct ready_search search = { subject.task,
				       is_select,
				       is_select ? second : first,
				       entry->regs[REGISTER_ARG2],
				       .watched = opaque(0),
				       .last_file = opaque(0) };
	bpf_loop(MIN(count, MAX_WATCHED),
		 subject.is_current ? search_own_ready : search_other_ready, &search, 0);
	bool is_only = search.watched == 1 && count <= MAX_WATCHED;
	return search.is_ready || is_only ? (void *)search.last_file : NULL;
}

// The string may end just before a page that is not mapped.
INLINE void read_given_path(struct subject subject, uint64_t address, struct operand *out)
{
	uint64_t size = OPERAND_TEXT_SIZE;
	if (read_user(subject, out->text, size, address)) {
		size = COPY_PAGE - address % COPY_PAGE;
		barrier_var(size);
		if (size > OPERAND_TEXT_SIZE || read_user(subject, out->text, size, address))
			return;
	}
	out->kind = OPERAND_GIVEN_PATH;
	out->path.size = size;
}

// `may_block` is a constant, false for samples. `blocked` says that the call has just slept.
INLINE void read_operand(struct subject subject, uint64_t entry_offset, bool may_block,
			 bool blocked)
{
	struct entry *entry = entry_at(entry_offset);
	uint64_t number = entry ? entry->syscall : SYSCALL_LIMIT;
	barrier_var(number);
	if (!entry || number >= SYSCALL_LIMIT)
		return;
	struct task_struct *task = subject.task;
	struct operand *out = &entry->operand;
	enum operand_place place = settings.operands[number];
	uint64_t first = entry->first_argument;
	struct file *file = NULL;
	out->kind = place == TAKES_NOTHING ? OPERAND_NONE : OPERAND_UNKNOWN;
	if (place == TAKES_DESCRIPTOR) {
		file = file_at(task, first);
		uint64_t waited_ns = entry->wait.blocked_ns + entry->wait.runqueue_ns;
		if (blocked && !is_held_by_call(task, file, entry->time_ns - waited_ns))
			file = NULL;
	} else if (place == TAKES_PATH || place == TAKES_PATH_AT) {
		read_given_path(subject, place == TAKES_PATH ? first : entry->regs[REGISTER_ARG1],
				out);
		if (place == TAKES_PATH_AT && out->kind == OPERAND_GIVEN_PATH && !out->text[0])
			file = file_at(task, first); // AT_EMPTY_PATH, as in glibc's fstat.
	} else if (place == TAKES_FUTEX) {
		out->kind = OPERAND_FUTEX;
		if (blocked)
			read_user(subject, out->futex_words, sizeof out->futex_words, first);
	} else if (place >= TAKES_POLL_LIST) {
		out->kind = OPERAND_NOT_READY;
		if (may_block && blocked)
			file = place == TAKES_EPOLL ?
				       epoll_first_ready(file_at(task, first)) :
				       find_ready(subject, entry, place == TAKES_SELECT_SETS);
	}
	if (file)
		describe_file((uint64_t)BPF_CORE_READ(task, fs), (uint64_t)file,
			      entry_offset + __builtin_offsetof(struct entry, operand));
	if (blocked)
		out->ids_are_ours =
			BPF_CORE_READ(task, thread_pid, level) == control.recorder_level;
}

VERIFIED_ONCE int read_sample_operand(uint64_t entry_offset)
{
	read_operand(subject_self(), entry_offset, false, false);
	return 0;
}

VERIFIED_ONCE int read_wait_operand(uint64_t entry_offset, bool blocked)
{
	read_operand(subject_self(), entry_offset, true, blocked);
	return 0;
}
