// Reads the memory of a task.
#pragma once

#include "kernel.h"

// Whose memory is read. Only a sleepable program can read that of a task that is not running.
struct subject {
	struct task_struct *task;
	bool is_current;
};

INLINE struct subject subject_self(void)
{
	return (struct subject){ bpf_get_current_task_btf(), true };
}

INLINE long read_user(struct subject subject, void *out, uint32_t size, uint64_t address)
{
	if (subject.is_current)
		return bpf_probe_read_user(out, size, (void *)address);
	return bpf_copy_from_user_task(out, size, (void *)address, subject.task, 0);
}

// Zero if it cannot be read.
INLINE uint64_t read_user_word(struct subject subject, uint64_t address)
{
	uint64_t word = 0;
	read_user(subject, &word, sizeof word, address);
	return word;
}
