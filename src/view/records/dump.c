#include <errno.h>
#include <inttypes.h>

#include "base/output_file.h"
#include "base/text.h"
#include "view/records/counts.h"
#include "view/records/records.h"
#include "view/records/side_text.h"
#include "view/script/hardware_text.h"
#include "view/text/put.h"

enum { BYTES_PER_LINE = 16 };

struct dump {
	struct sink sink;
	FILE *stream;
	const struct recording *recording;
	struct record_counts counts;
	struct buffer out, bytes;
};

static void put_byte_line(struct buffer *out, size_t offset, const uint8_t *bytes, size_t count)
{
	static const char digits[] = "0123456789abcdef";
	buffer_printf(out, ".  %04zx: ", offset);
	char *hex = memset(buffer_extend(out, 3 * BYTES_PER_LINE + 2), ' ', 3 * BYTES_PER_LINE + 2);
	for (size_t i = 0; i < count; i++) {
		hex[3 * i + 1] = digits[bytes[i] >> 4];
		hex[3 * i + 2] = digits[bytes[i] & 15];
	}
	for (size_t i = 0; i < count; i++)
		buffer_put_u8(out, bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	put_repeated(out, ' ', BYTES_PER_LINE - count);
	buffer_put_u8(out, '\n');
}

// The record's bytes, and the start of the line that decodes it.
static void put_record(struct dump *dump, const struct record *record, int32_t cpu)
{
	struct buffer *out = &dump->out, *bytes = &dump->bytes;
	bytes->size = 0;
	buffer_put_u32(bytes, record->type);
	buffer_put_u16(bytes, record->misc);
	buffer_put_u16(bytes, (uint16_t)(RECORD_HEADER_SIZE + record->size));
	buffer_put(bytes, record->body, record->size);
	buffer_printf(out, "\n%#" PRIx64 " [%#zx]: event: %u\n.\n. ... raw event: size %zu bytes\n",
		      record->file_offset, bytes->size, record->type, bytes->size);
	for (size_t offset = 0; offset < bytes->size; offset += BYTES_PER_LINE)
		put_byte_line(out, offset, bytes->bytes + offset,
			      MIN(bytes->size - offset, BYTES_PER_LINE));
	buffer_put_u8(out, '\n');
	const struct recording *recording = dump->recording;
	if (recording->events.count &&
	    recording->events.items[0]->attr.sample_type & PERF_SAMPLE_CPU)
		buffer_printf(out, "%d ", MAX(cpu, 0));
	buffer_printf(out, "%" PRIu64 " %#" PRIx64 " [%#zx]: ", record->time_ns,
		      record->file_offset, bytes->size);
	record_counts_add(&dump->counts, record);
}

static struct error *flush(struct dump *dump)
{
	bool written = fputs(buffer_text(&dump->out), dump->stream) != EOF;
	dump->out.size = 0;
	dump->sink.done |= !written;
	return written || errno == EPIPE ? NULL : output_write_error(errno, "-");
}

static void put_chain(struct buffer *out, const char *title, const struct word_array *chain)
{
	buffer_printf(out, "... %s: nr:%zu\n", title, chain->count);
	for (size_t i = 0; i < chain->count; i++)
		buffer_printf(out, "..... %2zu: %016" PRIx64 "\n", i, word_at(chain, i));
}

static void put_branches(struct buffer *out, const struct branch_stack *stack)
{
	buffer_printf(out, "... branch stack: nr:%zu\n", stack->count);
	for (size_t i = 0; i < stack->count; i++) {
		struct branch branch = branch_at(stack, i);
		buffer_printf(
			out,
			"..... %2zu: %016" PRIx64 " -> %016" PRIx64 " %u cycles %c%c%c%c 0 %s\n", i,
			branch.from, branch.to, branch.cycles, branch.mispredicted ? 'M' : ' ',
			branch.predicted ? 'P' : ' ', branch.aborted ? 'A' : ' ',
			branch.in_transaction ? 'T' : ' ', branch_type_name(branch.type));
	}
}

static void put_registers(struct buffer *out, const char *title, enum arch arch,
			  const struct sample_regs *regs)
{
	if (!regs->values.count)
		return;
	buffer_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s-bit\n", title, regs->mask,
		      regs->abi == PERF_SAMPLE_REGS_ABI_32 ? "32" : "64");
	size_t index = 0;
	for (uint64_t left = regs->mask; left; left &= left - 1)
		buffer_printf(out, ".... %-5s 0x%016" PRIx64 "\n",
			      register_name(arch, (unsigned)__builtin_ctzll(left)),
			      word_at(&regs->values, index++));
}

static void put_counters(struct buffer *out, const struct counter_values *values)
{
	buffer_put_text(out, "... sample_read:\n");
	if (values->format & PERF_FORMAT_GROUP)
		buffer_printf(out, ".... group nr %zu\n", values->count);
	for (size_t i = 0; i < values->count; i++) {
		struct counter_value counter = counter_value_at(values, i);
		buffer_printf(out,
			      "..... id %016" PRIx64 ", value %016" PRIx64 ", lost %" PRIu64 "\n",
			      counter.id, counter.value, counter.lost);
	}
}

static void put_wait(struct buffer *out, const struct wait_fields *wait)
{
	buffer_printf(out, "... wait: %s, runnable for %" PRIu64 " ns%s%s, waker ",
		      wait_reason_name(wait->reason), wait->runqueue_ns,
		      wait->summed ? ", summed" : "", wait->unfinished ? ", unfinished" : "");
	if (wait->waker_kind == WAKER_THREAD || wait->waker_kind == WAKER_OUTSIDE)
		buffer_printf(out, "%d/%d\n", wait->waker_pid, wait->waker_tid);
	else
		buffer_printf(out, "%s\n", waker_kind_name(wait->waker_kind));
	if (wait->waker_stack.callchain.count)
		put_chain(out, "waker's chain", &wait->waker_stack.callchain);
}

static void put_optional_fields(struct buffer *out, enum arch arch, uint64_t type,
				const struct sample_fields *fields)
{
	if (type & PERF_SAMPLE_CALLCHAIN)
		put_chain(out, "FP chain", &fields->stack.callchain);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, &fields->branches);
	put_registers(out, "user", arch, &fields->stack.regs);
	put_registers(out, "intr", arch, &fields->intr_regs);
	if (type & PERF_SAMPLE_STACK_USER)
		buffer_printf(out, "... ustack: size %zu\n", fields->stack.segments[0].size);
	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		buffer_printf(out, "... weight: %" PRIu64 "\n", fields->weight);
	if (type & PERF_SAMPLE_DATA_SRC)
		buffer_printf(out, " . data_src: 0x%" PRIx64 "\n", fields->data_src);
	if (type & PERF_SAMPLE_PHYS_ADDR)
		buffer_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", fields->phys_addr);
	if (type & PERF_SAMPLE_READ)
		put_counters(out, &fields->counters);
	if (fields->wait.reason != WAIT_NONE)
		put_wait(out, &fields->wait);
}

static struct error *dump_sample(struct sink *sink, const struct sample *sample)
{
	struct dump *dump = CONTAINER_OF(sink, struct dump, sink);
	if (sample->repeats_record)
		return NULL;
	const struct sample_fields *fields = sample->fields;
	struct buffer *out = &dump->out;
	put_record(dump, sample->record, fields->cpu);
	buffer_printf(out,
		      "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64
		      " addr: %#" PRIx64 "\n",
		      sample->record->misc, fields->pid, fields->tid, fields->ip, fields->period,
		      fields->addr);
	put_optional_fields(out, dump->recording->host.arch,
			    sample->record->event->attr.sample_type, fields);
	const struct binary *binary = sample->leaf.binary;
	put_printable_line(out, " ... thread: %s:%d", sample->task.comm, sample->task.tid);
	put_printable_line(out, " ...... dso: %s",
			   binary ? binary_desc(binary)->path : "<not found>");
	return flush(dump);
}

static struct error *dump_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct dump *dump = CONTAINER_OF(sink, struct dump, sink);
	put_record(dump, sideband->record, sideband->side->id.cpu);
	side_record_put_text(&dump->out, sideband->record, sideband->side);
	buffer_put_u8(&dump->out, '\n');
	return flush(dump);
}

struct error *record_dump_print(FILE *out, struct pipeline *pipeline)
{
	struct dump dump = {
		.sink = { .ignores_names = true, .sample = dump_sample, .sideband = dump_sideband },
		.stream = out,
		.recording = pipeline_recording(pipeline)
	};
	struct error *err = pipeline_run(pipeline, &dump.sink);
	if (!err) {
		record_counts_put(&dump.out, &dump.counts, dump.recording);
		err = flush(&dump);
	}
	record_counts_deinit(&dump.counts);
	buffer_deinit(&dump.out);
	buffer_deinit(&dump.bytes);
	return err;
}
