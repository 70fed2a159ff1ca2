#include "view/records/side_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"

static void put_mapping(struct buffer *out, uint32_t type, const struct mapping_record *mapping)
{
	buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mapping->pid,
		      mapping->tid, mapping->start, mapping->size, mapping->file_offset);
	if (type == PERF_RECORD_MMAP) {
		buffer_printf(out, "]: %c ", mapping->prot & PROT_EXEC ? 'x' : 'r');
	} else {
		if (mapping->build_id.size)
			buffer_printf(out, " <%s>", build_id_format(&mapping->build_id).text);
		else
			buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mapping->major,
				      mapping->minor, mapping->inode, mapping->inode_generation);
		buffer_printf(out, "]: %c%c%c%c ", mapping->prot & PROT_READ ? 'r' : '-',
			      mapping->prot & PROT_WRITE ? 'w' : '-',
			      mapping->prot & PROT_EXEC ? 'x' : '-',
			      mapping->flags & MAP_SHARED ? 's' : 'p');
	}
	text_put_printable(out, mapping->path);
}

static void put_switch(struct buffer *out, uint32_t type, const struct switch_record *switched)
{
	const char *out_text = switched->preempted ? "OUT preempt" : "OUT";
	buffer_printf(out, " %-11s", switched->out ? out_text : "IN");
	if (type == PERF_RECORD_SWITCH_CPU_WIDE)
		buffer_printf(out, "  %s pid/tid: %5d/%-5d", switched->out ? "next" : "prev",
			      switched->other_pid, switched->other_tid);
}

static void put_namespaces(struct buffer *out, struct cursor body)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	int32_t pid = (int32_t)cursor_u32(&body);
	int32_t tid = (int32_t)cursor_u32(&body);
	uint64_t count = cursor_u64(&body);
	struct word_array links = cursor_words(&body, 2 * MIN(count, UINT32_MAX));
	buffer_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
	for (size_t i = 0; i < links.count / 2; i++)
		buffer_printf(out, "%s%s%zu/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "",
			      i && i % 4 == 0 ? "\n\t\t " : "", i,
			      i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", word_at(&links, 2 * i),
			      word_at(&links, 2 * i + 1));
	buffer_put_u8(out, ']');
}

static void put_bpf_event(struct buffer *out, struct cursor body)
{
	uint16_t type = cursor_u16(&body);
	uint16_t flags = cursor_u16(&body);
	buffer_printf(out, " type %u, flags %u, id %u", type, flags, cursor_u32(&body));
}

static void put_text_poke(struct buffer *out, struct cursor body)
{
	uint64_t address = cursor_u64(&body);
	uint16_t old_size = cursor_u16(&body);
	buffer_printf(out, " %" PRIx64 " old len %u new len %u", address, old_size,
		      cursor_u16(&body));
}

static void put_read(struct buffer *out, const struct record *record)
{
	struct cursor body = record_cursor(record);
	int32_t pid = (int32_t)cursor_u32(&body);
	int32_t tid = (int32_t)cursor_u32(&body);
	buffer_printf(out, ": %d %d ", pid, tid);
	text_put_printable(out, record->event ? record->event->name : "unknown");
	buffer_printf(out, " %" PRIu64, cursor_u64(&body));
}

static void put_command_line(struct buffer *out, const struct command_line_record *line)
{
	buffer_printf(out, " %d:", line->pid);
	for (size_t next = 0; next < line->size; next += strlen(line->arguments + next) + 1) {
		buffer_put_u8(out, ' ');
		text_put_printable(out, line->arguments + next);
	}
}

static void put_symbols(struct buffer *out, struct symbols_record symbols)
{
	buffer_printf(out, " <%s> ", build_id_format(&symbols.build_id).text);
	text_put_printable(out, symbols.path);
	for (struct recorded_symbol symbol; symbols_record_next(&symbols, &symbol);) {
		buffer_printf(out, "\n... %#" PRIx64 "(%#" PRIx64 ") ", symbol.start, symbol.size);
		text_put_printable(out, symbol.name);
	}
}

void side_record_put_text(struct buffer *out, const struct record *record,
			  const struct side_record *side)
{
	const char *name = record_type_name(record->type);
	buffer_printf(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		put_mapping(out, record->type, &side->mapping);
		break;
	case PERF_RECORD_COMM:
		buffer_put_text(out, side->comm.is_exec ? " exec: " : ": ");
		text_put_printable(out, side->comm.comm);
		buffer_printf(out, ":%d/%d", side->comm.pid, side->comm.tid);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		buffer_printf(out, "(%d:%d):(%d:%d)", side->task.pid, side->task.tid,
			      side->task.parent_pid, side->task.parent_tid);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		buffer_printf(out, " lost %" PRIu64, side->lost.count);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		put_switch(out, record->type, &side->switched);
		break;
	case PERF_RECORD_NAMESPACES:
		put_namespaces(out, record_cursor(record));
		break;
	case PERF_RECORD_KSYMBOL:
		buffer_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ",
			      side->ksymbol.address, side->ksymbol.size, side->ksymbol.kind,
			      side->ksymbol.flags);
		text_put_printable(out, side->ksymbol.name);
		break;
	case PERF_RECORD_BPF_EVENT:
		put_bpf_event(out, record_cursor(record));
		break;
	case PERF_RECORD_CGROUP:
		buffer_printf(out, " cgroup: %" PRIu64 " ", side->cgroup.id);
		text_put_printable(out, side->cgroup.path);
		break;
	case PERF_RECORD_TEXT_POKE:
		put_text_poke(out, record_cursor(record));
		break;
	case PERF_RECORD_READ:
		put_read(out, record);
		break;
	case RECORD_COMMAND_LINE:
		put_command_line(out, &side->command_line);
		break;
	case RECORD_SYMBOLS:
		put_symbols(out, side->symbols);
		break;
	default:
		break;
	}
}
