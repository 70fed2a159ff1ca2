// Puts together the raw data of a call's entry or exit, with what its arguments refer to.
#pragma once

#include "capture/bpf/programs/rings.h"
#include "capture/syscalls/abi.h"

enum { MAX_WORDS = 32, MAX_WORD = 256 };

struct call_data {
	uint64_t size;
	// The verifier must see that the longest detail fits after any other.
	uint8_t bytes[DETAILS_ROOM + sizeof(struct detail_header) + MAX_DETAIL + MAX_WORD + 8];
};

// It is the thread's and not the CPU's, as an entry may be held back until the call returns.
struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, MAP_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call_data);
} call_data SEC(".maps");

INLINE struct call_data *own_data(void)
{
	return bpf_task_storage_get(&call_data, bpf_get_current_task_btf(), NULL, STORAGE_CREATE);
}

INLINE void *own_data_at(uint64_t offset)
{
	struct call_data *data = own_data();
	barrier_var(offset);
	if (!data || offset > DETAILS_ROOM + sizeof(struct object_detail))
		return NULL;
	barrier_var(offset);
	return data->bytes + offset;
}

#define operand_memory_at own_data_at
#include "capture/bpf/programs/files.h"

// Where the next detail goes, or NULL.
INLINE struct detail_header *detail_begin(struct call_data *data)
{
	uint64_t size = data->size;
	barrier_var(size);
	if (size > DETAILS_ROOM)
		return NULL;
	barrier_var(size);
	return (void *)(data->bytes + (size & -8ULL));
}

INLINE bool detail_end(struct call_data *data, struct detail_header *detail,
		       struct detail_header header, uint64_t size)
{
	barrier_var(size);
	if (size > MAX_DETAIL)
		return false;
	*(uint64_t *)((uint8_t *)(detail + 1) + size) = 0; // The padding.
	header.mark = DETAIL_MARK;
	header.size = size;
	*detail = header;
	data->size += detail_room(size);
	return true;
}

INLINE void put_word(struct call_data *data, enum detail_kind kind, uint64_t word)
{
	struct detail_header *detail = detail_begin(data);
	if (detail) {
		*(uint64_t *)(detail + 1) = word;
		detail_end(data, detail, (struct detail_header){ .kind = kind }, sizeof word);
	}
}

// `data` must be the running task's, and `task_address` may be of any.
VERIFIED_ONCE int put_file(struct call_data *data, uint64_t task_address, int32_t fd,
			   uint32_t argument)
{
	struct task_struct *task = (void *)task_address;
	struct detail_header *detail = data ? detail_begin(data) : NULL;
	struct file *file = detail ? file_at(task, fd) : NULL;
	if (!file)
		return false;
	struct operand *operand = (void *)(detail + 1);
	__builtin_memset(operand, 0, sizeof *operand);
	describe_file((uint64_t)BPF_CORE_READ(task, fs), (uint64_t)file,
		      data->size + sizeof *detail);
	return READ_ONCE(operand->kind) != OPERAND_NONE &&
	       detail_end(data, detail,
			  (struct detail_header){ .kind = DETAIL_OPERAND, .argument = argument },
			  sizeof *operand);
}

// Like the two below, it tells whether the memory could be read.
INLINE bool put_bytes(struct call_data *data, struct detail_header header, uint64_t address,
		      uint64_t size, uint64_t most)
{
	struct detail_header *detail = detail_begin(data);
	header.is_cut = size > most;
	size = MIN(size, most);
	barrier_var(size);
	return detail && size <= MAX_DETAIL &&
	       bpf_probe_read_user(detail + 1, size, (void *)address) == 0 &&
	       detail_end(data, detail, header, size);
}

INLINE bool put_string(struct call_data *data, struct detail_header header, uint64_t address,
		       uint64_t most)
{
	struct detail_header *detail = detail_begin(data);
	barrier_var(most);
	if (!detail || most > MAX_DETAIL)
		return false;
	long size = bpf_probe_read_user_str(detail + 1, most, (void *)address);
	char last = 0;
	if (size == most)
		bpf_probe_read_user(&last, 1, (void *)(address + most - 1));
	header.is_cut = last != 0;
	return size > 0 && detail_end(data, detail, header, size);
}

// Adds a word to the detail that is being written, and tells whether more may follow.
VERIFIED_ONCE int append_word(struct call_data *data, uint64_t pointer_address)
{
	struct detail_header *detail = data ? detail_begin(data) : NULL;
	uint64_t word = 0, used = detail ? detail->size : 0;
	if (!detail || bpf_probe_read_user(&word, sizeof word, (void *)pointer_address))
		return false;
	detail->is_cut = word != 0;
	barrier_var(used);
	if (!word || used > MAX_DETAIL - MAX_WORD)
		return false;
	long size = bpf_probe_read_user_str((char *)(detail + 1) + used, MAX_WORD, (void *)word);
	if (size > 0)
		detail->size = used + size;
	return size > 0 && size < MAX_WORD;
}

INLINE bool put_words(struct call_data *data, struct detail_header header, uint64_t address)
{
	struct detail_header *detail = detail_begin(data);
	if (!detail)
		return false;
	*detail = (struct detail_header){ .is_cut = true };
	for (uint64_t i = 0; i < MAX_WORDS; i++)
		if (!append_word(data, address + 8 * i))
			break;
	header.is_cut = READ_ONCE(detail->is_cut);
	uint64_t size = READ_ONCE(detail->size);
	return size && detail_end(data, detail, header, size);
}

struct argument {
	uint64_t value, next;
	int64_t result; // Of the call, once it has returned.
	struct argument_plan plan;
	uint32_t index;
};

VERIFIED_ONCE int put_argument(struct call_data *data, const struct argument *argument)
{
	if (!data || !argument)
		return false;
	uint64_t value = argument->value, most = argument->plan.size;
	uint64_t size = most;
	struct detail_header header = { .kind = DETAIL_BYTES, .argument = argument->index };
	switch (argument->plan.read) {
	case READ_FILE:
		return put_file(data, bpf_get_current_task(), value, argument->index);
	case READ_WORDS:
		return put_words(data, header, value);
	case READ_PATH:
		header.kind = DETAIL_PATH;
		__attribute__((fallthrough));
	case READ_STRING:
		return put_string(data, header, value, most);
	case READ_ADDRESS:
		header.kind = DETAIL_ADDRESS;
		size = (uint32_t)argument->next;
		break;
	case READ_COUNTED:
		size = argument->next;
		break;
	case READ_FILLED_TO_RESULT:
		size = MIN((uint64_t)argument->result, argument->next); // MSG_TRUNC returns more.
		break;
	case READ_FILLED_COUNTED:
		size = 0;
		bpf_probe_read_user(&size, sizeof(int), (void *)argument->next);
		break;
	}
	return value && put_bytes(data, header, value, size, most);
}
