#include <inttypes.h>
#include <sys/mman.h>

#include "format/records/side_records.h"

static void decode_sample_id(const struct record *record, struct sample_id *out)
{
	*out = (struct sample_id){ .pid = -1, .tid = -1, .cpu = -1 };
	size_t size = record->event ? sample_id_size(&record->event->attr) : 0;
	if (!size || size > record->size)
		return;
	uint64_t type = record->event->attr.sample_type;
	struct cursor id = cursor_make(record->body + record->size - size, size, record->swap);
	if (type & PERF_SAMPLE_TID) {
		out->pid = (int32_t)cursor_u32(&id);
		out->tid = (int32_t)cursor_u32(&id);
	}
	if (type & PERF_SAMPLE_TIME)
		out->time_ns = cursor_u64(&id);
	if (type & PERF_SAMPLE_ID)
		out->id = cursor_u64(&id);
	if (type & PERF_SAMPLE_STREAM_ID)
		out->stream_id = cursor_u64(&id);
	if (type & PERF_SAMPLE_CPU) {
		out->cpu = (int32_t)cursor_u32(&id);
		cursor_u32(&id);
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&id);
}

// A size, three spare bytes, and the id.
static void decode_build_id(struct cursor *body, struct build_id *out)
{
	uint8_t size = cursor_u8(body);
	cursor_take(body, 3, 1);
	struct cursor bytes = cursor_split(body, BUILD_ID_MAX);
	*out = (struct build_id){ .size = MIN(size, BUILD_ID_MAX) };
	cursor_read(&bytes, out->bytes, out->size);
}

static void decode_mapping(const struct record *record, struct cursor *body,
			   struct mapping_record *out)
{
	out->cpumode = record_cpumode(record);
	out->pid = (int32_t)cursor_u32(body);
	out->tid = (int32_t)cursor_u32(body);
	out->start = cursor_u64(body);
	out->size = cursor_u64(body);
	out->file_offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP) {
		out->prot = record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC;
		out->path = cursor_string(body);
		return;
	}
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		decode_build_id(body, &out->build_id);
	} else {
		out->major = cursor_u32(body);
		out->minor = cursor_u32(body);
		out->inode = cursor_u64(body);
		out->inode_generation = cursor_u64(body);
	}
	out->prot = cursor_u32(body);
	out->flags = cursor_u32(body);
	out->path = cursor_string(body);
}

static void decode_comm(const struct record *record, struct cursor *body, struct comm_record *out)
{
	out->pid = (int32_t)cursor_u32(body);
	out->tid = (int32_t)cursor_u32(body);
	out->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	out->comm = cursor_string(body);
}

static void decode_task(const struct record *record, struct cursor *body, struct task_record *out)
{
	out->pid = (int32_t)cursor_u32(body);
	out->parent_pid = (int32_t)cursor_u32(body);
	out->tid = (int32_t)cursor_u32(body);
	out->parent_tid = (int32_t)cursor_u32(body);
	out->time_ns = body->left ? cursor_u64(body) : 0; // The first kernels had none.
	out->synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
}

static void decode_switch(const struct record *record, struct cursor *body,
			  struct switch_record *out)
{
	bool names_other = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	out->out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	out->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	out->other_pid = names_other ? (int32_t)cursor_u32(body) : -1;
	out->other_tid = names_other ? (int32_t)cursor_u32(body) : -1;
}

static void decode_ksymbol(struct cursor *body, struct ksymbol_record *out)
{
	out->address = cursor_u64(body);
	out->size = cursor_u32(body);
	out->kind = cursor_u16(body);
	out->flags = cursor_u16(body);
	out->name = cursor_string(body);
}

static void decode_command_line(struct cursor *body, struct side_record *out)
{
	struct command_line_record *line = &out->command_line;
	out->id.time_ns = cursor_u64(body);
	out->id.pid = out->id.tid = line->pid = (int32_t)cursor_u32(body);
	line->size = cursor_u32(body);
	line->arguments = cursor_take(body, line->size, 1);
	body->failed |= line->arguments && line->size && line->arguments[line->size - 1] != '\0';
}

static void decode_symbols(struct cursor *body, struct symbols_record *out)
{
	uint32_t size = cursor_u32(body);
	decode_build_id(body, &out->build_id);
	out->path = cursor_string(body);
	out->entries = cursor_split(body, size);
	out->times = *body;
}

bool symbols_record_next(struct symbols_record *record, struct recorded_symbol *out)
{
	struct cursor *entries = &record->entries;
	out->start = cursor_uleb(entries);
	out->size = cursor_uleb(entries);
	out->invented = cursor_u8(entries) & 1;
	out->name = cursor_string(entries);
	out->time_ns = cursor_uleb(&record->times);
	return !entries->failed;
}

static void decode_body(const struct record *record, struct cursor *body, struct side_record *out)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mapping(record, body, &out->mapping);
		break;
	case PERF_RECORD_COMM:
		decode_comm(record, body, &out->comm);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(record, body, &out->task);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		out->lost.id = record->type == PERF_RECORD_LOST ? cursor_u64(body) : 0;
		out->lost.count = cursor_u64(body);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		out->throttle.time_ns = cursor_u64(body);
		out->throttle.id = cursor_u64(body);
		out->throttle.stream_id = cursor_u64(body);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(record, body, &out->switched);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_ksymbol(body, &out->ksymbol);
		break;
	case PERF_RECORD_CGROUP:
		out->cgroup.id = cursor_u64(body);
		out->cgroup.path = cursor_string(body);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		out->deferred.cookie = cursor_u64(body);
		out->deferred.callchain = cursor_words(body, cursor_u64(body));
		break;
	case RECORD_COMMAND_LINE:
		decode_command_line(body, out);
		break;
	case RECORD_SYMBOLS:
		decode_symbols(body, &out->symbols);
		break;
	default:
		break;
	}
}

struct error *side_record_decode(const struct record *record, struct side_record *out)
{
	memset(out, 0, sizeof *out);
	out->type = record->type;
	decode_sample_id(record, &out->id);
	struct cursor body = record_cursor(record);
	decode_body(record, &body, out);
	if (body.failed)
		return error_create(0, "%s record at %#" PRIx64 ": its fields run past its end",
				    record_type_name(record->type), record->file_offset);
	return NULL;
}
