#include <limits.h>
#include <sys/mman.h>

#include "format/records/side_records.h"

// Both leave room for the rest of an extra.
enum { MAX_ARGUMENTS_SIZE = 60000, MAX_SYMBOL_NAME = 32768 };

static void put_pair(struct buffer *out, int32_t first, int32_t second)
{
	buffer_put_u32(out, (uint32_t)first);
	buffer_put_u32(out, (uint32_t)second);
}

static void put_cut_string(struct buffer *out, const char *string, size_t most)
{
	buffer_put(out, string, strnlen(string, most));
	buffer_put_u8(out, 0);
}

static void put_sample_id(struct buffer *out, uint64_t type, const struct sample_id *id)
{
	if (type & PERF_SAMPLE_TID)
		put_pair(out, id->pid, id->tid);
	if (type & PERF_SAMPLE_TIME)
		buffer_put_u64(out, id->time_ns);
	if (type & PERF_SAMPLE_ID)
		buffer_put_u64(out, id->id);
	if (type & PERF_SAMPLE_STREAM_ID)
		buffer_put_u64(out, id->stream_id);
	if (type & PERF_SAMPLE_CPU)
		put_pair(out, id->cpu, 0);
	if (type & PERF_SAMPLE_IDENTIFIER)
		buffer_put_u64(out, id->id);
}

static void put_build_id(struct buffer *out, const struct build_id *id)
{
	const uint8_t head[4] = { id->size };
	buffer_put(out, head, sizeof head);
	buffer_put(out, id->bytes, sizeof id->bytes);
}

static void put_mapping(struct buffer *out, uint32_t type, const struct mapping_record *mapping)
{
	put_pair(out, mapping->pid, mapping->tid);
	buffer_put_u64(out, mapping->start);
	buffer_put_u64(out, mapping->size);
	buffer_put_u64(out, mapping->file_offset);
	if (type == PERF_RECORD_MMAP2) {
		if (mapping->build_id.size) {
			put_build_id(out, &mapping->build_id);
		} else {
			buffer_put_u32(out, mapping->major);
			buffer_put_u32(out, mapping->minor);
			buffer_put_u64(out, mapping->inode);
			buffer_put_u64(out, mapping->inode_generation);
		}
		buffer_put_u32(out, mapping->prot);
		buffer_put_u32(out, mapping->flags);
	}
	put_cut_string(out, mapping->path, PATH_MAX - 1);
}

static void put_command_line(struct buffer *out, const struct side_record *side)
{
	size_t size = MIN(side->command_line.size, MAX_ARGUMENTS_SIZE);
	buffer_put_u64(out, side->id.time_ns);
	put_pair(out, side->command_line.pid, (int32_t)size);
	buffer_put(out, side->command_line.arguments, size);
	if (size)
		out->bytes[out->size - 1] = '\0';
}

static void put_body(struct buffer *out, const struct side_record *side)
{
	switch (side->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		put_mapping(out, side->type, &side->mapping);
		break;
	case PERF_RECORD_COMM:
		put_pair(out, side->comm.pid, side->comm.tid);
		put_cut_string(out, side->comm.comm, PATH_MAX - 1);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		put_pair(out, side->task.pid, side->task.parent_pid);
		put_pair(out, side->task.tid, side->task.parent_tid);
		buffer_put_u64(out, side->task.time_ns);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (side->type == PERF_RECORD_LOST)
			buffer_put_u64(out, side->lost.id);
		buffer_put_u64(out, side->lost.count);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		buffer_put_u64(out, side->throttle.time_ns);
		buffer_put_u64(out, side->throttle.id);
		buffer_put_u64(out, side->throttle.stream_id);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		put_pair(out, side->switched.other_pid, side->switched.other_tid);
		break;
	case PERF_RECORD_KSYMBOL:
		buffer_put_u64(out, side->ksymbol.address);
		buffer_put_u32(out, side->ksymbol.size);
		buffer_put_u16(out, side->ksymbol.kind);
		buffer_put_u16(out, side->ksymbol.flags);
		put_cut_string(out, side->ksymbol.name, PATH_MAX - 1);
		break;
	case PERF_RECORD_CGROUP:
		buffer_put_u64(out, side->cgroup.id);
		put_cut_string(out, side->cgroup.path, PATH_MAX - 1);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		buffer_put_u64(out, side->deferred.cookie);
		buffer_put_u64(out, side->deferred.callchain.count);
		for (size_t i = 0; i < side->deferred.callchain.count; i++)
			buffer_put_u64(out, word_at(&side->deferred.callchain, i));
		break;
	case RECORD_COMMAND_LINE:
		put_command_line(out, side);
		break;
	default:
		break;
	}
}

static uint16_t misc_of(const struct side_record *side)
{
	const struct mapping_record *mapping = &side->mapping;
	switch (side->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2: {
		// perf's records of the kernel's code carry no protection.
		bool in_user_space = mapping->cpumode != PERF_RECORD_MISC_KERNEL &&
				     mapping->cpumode != PERF_RECORD_MISC_GUEST_KERNEL;
		bool is_data = in_user_space && !(mapping->prot & PROT_EXEC);
		bool has_id = side->type == PERF_RECORD_MMAP2 && mapping->build_id.size;
		return mapping->cpumode | (is_data ? PERF_RECORD_MISC_MMAP_DATA : 0) |
		       (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	}
	case PERF_RECORD_COMM:
		return side->comm.is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
	case PERF_RECORD_FORK:
		return side->task.synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return (side->switched.out ? PERF_RECORD_MISC_SWITCH_OUT : 0) |
		       (side->switched.preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);
	case RECORD_CALLCHAIN_DEFERRED:
		return PERF_RECORD_MISC_USER;
	default:
		return 0;
	}
}

void side_record_encode(const struct event_desc *event, const struct side_record *side,
			struct buffer *out)
{
	size_t start = record_begin(out, side->type, misc_of(side));
	put_body(out, side);
	buffer_align(out, start, 8);
	if (side->type < RECORD_HEADER_ATTR && event && event->attr.sample_id_all)
		put_sample_id(out, event->attr.sample_type, &side->id);
	record_end(out, start);
}

static void put_symbol(struct buffer *out, const struct recorded_symbol *symbol)
{
	buffer_put_uleb(out, symbol->start);
	buffer_put_uleb(out, symbol->size);
	buffer_put_u8(out, symbol->invented);
	put_cut_string(out, symbol->name, MAX_SYMBOL_NAME);
}

void symbols_record_encode(const char *path, const struct build_id *build_id,
			   const struct recorded_symbol *symbols, size_t count, struct buffer *out)
{
	enum { MAX_TIME_SIZE = 10 };
	for (size_t next = 0; next < count;) {
		size_t start = record_begin(out, RECORD_SYMBOLS, 0);
		buffer_put_u32(out, 0);
		put_build_id(out, build_id);
		put_cut_string(out, path, PATH_MAX - 1);
		size_t first_entry = out->size;
		SCOPED(buffer_deinit) struct buffer times = { 0 };
		for (; next < count; next++) {
			size_t before = out->size;
			put_symbol(out, &symbols[next]);
			if (out->size - start + times.size + MAX_TIME_SIZE > MAX_EXTRA_SIZE) {
				out->size = before;
				break;
			}
			if (symbols[next].time_ns)
				buffer_put_uleb(&times, symbols[next].time_ns);
		}
		uint32_t size = (uint32_t)(out->size - first_entry);
		memcpy(out->bytes + start + RECORD_HEADER_SIZE, &size, sizeof size);
		buffer_put(out, times.bytes, times.size);
		record_end(out, start);
	}
}
