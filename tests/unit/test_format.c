// Writing and then reading gives back what was written.
#include <fcntl.h>
#include <sys/mman.h>

#include "format/file/reader.h"
#include "format/file/writer.h"
#include "format/records/sample_layout.h"
#include "format/records/side_records.h"
#include "format/tracing/tracepoint.h"
#include "unit.h"

enum { POOL_WORDS = 64, EVENT_ID = 7 };

static const char exit_format[] =
	"name: kvm_exit\nID: 12\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:char comm[4];\toffset:2;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s\", __print_symbolic(REC->why & 0xffff, { 1, \"ONE\" }), "
	"__print_symbolic(REC->why, { 0x040 + 14, \"PF excp\" }, { (((0x01UL))), \"WFx\" })\n";

static uint64_t next_random(uint64_t *state)
{
	return hash_mix(++*state, 1);
}

// Random bytes that decoded fields can point into.
struct pool {
	uint64_t state;
	uint64_t words[POOL_WORDS];
};

static uint64_t draw(struct pool *pool, uint64_t present)
{
	return present ? next_random(&pool->state) : 0;
}

static struct word_array draw_words(struct pool *pool, size_t count)
{
	return (struct word_array){ (uint8_t *)&pool->words[draw(pool, 1) % 16], count };
}

static struct sample_regs draw_regs(struct pool *pool, uint64_t present, uint64_t mask)
{
	if (draw(pool, present) % 4 == 0)
		return (struct sample_regs){ 0 };
	return (struct sample_regs){ PERF_SAMPLE_REGS_ABI_64, mask,
				     draw_words(pool, __builtin_popcountll(mask)) };
}

static struct counter_values draw_counters(struct pool *pool, uint64_t format)
{
	struct counter_values values = { .format = format };
	values.count = format & PERF_FORMAT_GROUP ? draw(pool, 1) % 4 : 1;
	values.time_enabled_ns = draw(pool, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	values.time_running_ns = draw(pool, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	values.words = draw_words(pool, 16);
	return values;
}

static void draw_arrays(struct pool *pool, const struct perf_event_attr *attr,
			struct sample_fields *fields)
{
	uint64_t type = attr->sample_type;
	const uint8_t *bytes = (uint8_t *)pool->words;
	if (type & PERF_SAMPLE_READ)
		fields->counters = draw_counters(pool, attr->read_format);
	fields->stack.callchain = draw_words(pool, draw(pool, type & PERF_SAMPLE_CALLCHAIN) % 20);
	fields->raw = fields->aux = bytes;
	fields->raw_size = type & PERF_SAMPLE_RAW ? 4 + 8 * (draw(pool, 1) % 8) : 0;
	fields->aux_size = 8 * (draw(pool, type & PERF_SAMPLE_AUX) % 8);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		size_t count = draw(pool, 1) % 8;
		uint64_t index = draw(pool, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		fields->branches =
			(struct branch_stack){ count, index, draw_words(pool, 3 * count) };
	}
	fields->stack.regs = draw_regs(pool, type & PERF_SAMPLE_REGS_USER, attr->sample_regs_user);
	fields->intr_regs = draw_regs(pool, type & PERF_SAMPLE_REGS_INTR, attr->sample_regs_intr);
	fields->stack.end = draw(pool, 1) % STACK_END_COUNT;
	if (type & PERF_SAMPLE_STACK_USER && fields->stack.regs.abi) {
		fields->stack.segments[0] = (struct stack_segment){ 0, bytes, draw(pool, 1) % 100 };
		fields->stack.segment_count = 1;
		fields->stack.end = STACK_CUT_COPY;
	}
}

static struct sample_fields draw_sample(struct pool *pool, const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;
	struct sample_fields fields = { .pid = -1, .tid = -1, .cpu = -1 };
	fields.cpumode = draw(pool, 1) % 6;
	fields.exact_ip = draw(pool, 1) & 1;
	if (type & PERF_SAMPLE_TID) {
		fields.pid = (int32_t)draw(pool, 1);
		fields.tid = (int32_t)draw(pool, 1);
	}
	if (type & PERF_SAMPLE_CPU)
		fields.cpu = (int32_t)draw(pool, 1);
	fields.id = type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? EVENT_ID : 0;
	fields.period = type & PERF_SAMPLE_PERIOD ? draw(pool, 1) : attr->sample_period;
	fields.ip = draw(pool, type & PERF_SAMPLE_IP);
	fields.time_ns = draw(pool, type & PERF_SAMPLE_TIME);
	fields.addr = draw(pool, type & PERF_SAMPLE_ADDR);
	fields.stream_id = draw(pool, type & PERF_SAMPLE_STREAM_ID);
	fields.weight = draw(pool, type & PERF_SAMPLE_WEIGHT_TYPE);
	fields.data_src = draw(pool, type & PERF_SAMPLE_DATA_SRC);
	fields.transaction = draw(pool, type & PERF_SAMPLE_TRANSACTION);
	fields.phys_addr = draw(pool, type & PERF_SAMPLE_PHYS_ADDR);
	fields.cgroup = draw(pool, type & PERF_SAMPLE_CGROUP);
	fields.data_page_size = draw(pool, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	fields.code_page_size = draw(pool, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	draw_arrays(pool, attr, &fields);
	return fields;
}

static void assert_same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
	assert_int_equal(a_size, b_size);
	if (a_size)
		assert_memory_equal(a, b, a_size);
}

static void assert_same_words(struct word_array a, struct word_array b)
{
	assert_same_bytes(a.bytes, 8 * a.count, b.bytes, 8 * b.count);
}

#define SAME(field) assert_int_equal(a->field, b->field)

static void assert_same_counters(const struct counter_values *a, const struct counter_values *b)
{
	SAME(count);
	SAME(time_enabled_ns);
	SAME(time_running_ns);
	for (size_t i = 0; i < a->count; i++) {
		struct counter_value first = counter_value_at(a, i),
				     second = counter_value_at(b, i);
		assert_memory_equal(&first, &second, sizeof first);
	}
}

static void assert_same_sample(const struct sample_fields *a, const struct sample_fields *b)
{
	SAME(cpumode);
	SAME(exact_ip);
	SAME(pid);
	SAME(tid);
	SAME(cpu);
	SAME(ip);
	SAME(time_ns);
	SAME(addr);
	SAME(id);
	SAME(stream_id);
	SAME(period);
	SAME(weight);
	SAME(data_src);
	SAME(transaction);
	SAME(phys_addr);
	SAME(cgroup);
	SAME(data_page_size);
	SAME(code_page_size);
	SAME(stack.end);
	SAME(branches.hw_index);
	assert_same_counters(&a->counters, &b->counters);
	assert_same_words(a->stack.callchain, b->stack.callchain);
	assert_same_words(a->branches.words, b->branches.words);
	assert_same_words(a->stack.regs.values, b->stack.regs.values);
	assert_same_words(a->intr_regs.values, b->intr_regs.values);
	assert_same_bytes(a->raw, a->raw_size, b->raw, b->raw_size);
	assert_same_bytes(a->aux, a->aux_size, b->aux, b->aux_size);
	assert_same_bytes(a->stack.segments[0].bytes, a->stack.segments[0].size,
			  b->stack.segments[0].bytes, b->stack.segments[0].size);
}

// With a second event, records must be told apart by their ids.
static struct recording *make_recording(const struct perf_event_attr *attr, const char *name)
{
	struct recording *recording = recording_create();
	recording->dwell_version = 1;
	if (attr->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
		recording_add_id(recording, recording_add_event(recording, attr, "other"), 1);
	recording_add_id(recording, recording_add_event(recording, attr, name), EVENT_ID);
	return recording;
}

static struct record parse_only_record(const struct recording *recording,
				       const struct buffer *bytes)
{
	struct cursor cursor = cursor_make(bytes->bytes, bytes->size, false);
	struct record record;
	assert_succeeds(record_parse(recording, &cursor, &record));
	assert_int_equal(cursor.left, 0);
	return record;
}

static void check_sample(const struct recording *recording, const struct sample_fields *written)
{
	const struct event_desc *event = *vector_last(&recording->events);
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	assert_true(sample_fields_encode(event, written, &bytes));
	struct record record = parse_only_record(recording, &bytes);
	assert_ptr_equal(record.event, event);
	assert_int_equal(record.time_ns, written->time_ns);
	struct sample_fields read;
	assert_succeeds(sample_fields_decode(recording, &record, &read));
	assert_same_sample(written, &read);
	if (record.size--)
		assert_fails_with(sample_fields_decode(recording, &record, &read), "past its end");
}

static void check_sample_id(const struct recording *recording, const struct sample_fields *like)
{
	const struct event_desc *event = *vector_last(&recording->events);
	struct side_record written = {
		PERF_RECORD_COMM,
		{ like->pid, like->tid, like->cpu, like->time_ns, like->id, like->stream_id },
		.comm = { 1, 2, true, "name" },
	};
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	side_record_encode(event, &written, &bytes);
	struct record record = parse_only_record(recording, &bytes);
	assert_ptr_equal(record.event, event);
	assert_int_equal(record.time_ns, like->time_ns);
	struct side_record read;
	assert_succeeds(side_record_decode(&record, &read));
	const struct sample_id *a = &written.id, *b = &read.id;
	SAME(pid);
	SAME(tid);
	SAME(cpu);
	SAME(id);
	SAME(stream_id);
	assert_string_equal(read.comm.comm, "name");
	assert_true(read.comm.is_exec);
}

// Each field alone, all but each field, and then random sets.
static void every_sample_layout_reads_back(void **state)
{
	struct pool pool = { 0 };
	for (size_t i = 0; i < POOL_WORDS; i++)
		pool.words[i] = draw(&pool, 1);
	for (unsigned round = 0; round < 20000; round++) {
		uint64_t type = round < 32 ? UINT64_C(1) << round : draw(&pool, 1);
		type = round / 32 == 1 ? ~(UINT64_C(1) << round % 32) : type;
		struct perf_event_attr attr = {
			.sample_type = type % (PERF_SAMPLE_WEIGHT_STRUCT << 1),
			.sample_period = 1000,
			.sample_id_all = true,
			.read_format = draw(&pool, 1) % (PERF_FORMAT_LOST << 1),
			.branch_sample_type = draw(&pool, 1) & (PERF_SAMPLE_BRANCH_HW_INDEX |
								SAMPLE_BRANCH_COUNTERS),
			.sample_regs_user = draw(&pool, 1) & 0xff0fff,
			.sample_regs_intr = draw(&pool, 1) & 0x1ffffffff,
		};
		SCOPED(recording_release)
		struct recording *recording = make_recording(&attr, "event");
		struct sample_fields fields = draw_sample(&pool, &attr);
		check_sample(recording, &fields);
		check_sample_id(recording, &fields);
	}
}

static void a_wait_keeps_its_details(void **state)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_AUX };
	SCOPED(recording_release)
	struct recording *recording = make_recording(&attr, WAIT_EVENT_NAME);
	const uint64_t chain[] = { PERF_CONTEXT_USER, 0x1234 };
	struct sample_fields written = { .wait = { .reason = WAIT_LOCK,
						   .runqueue_ns = 77,
						   .unfinished = true,
						   .waker_kind = WAKER_THREAD,
						   .waker_pid = 5,
						   .waker_tid = 6,
						   .waker_comm = "holder" } };
	written.wait.waker_stack =
		(struct raw_stack){ { (const uint8_t *)chain, 2 }, .end = STACK_CUT_SIZE };
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	assert_true(sample_fields_encode(recording->events.items[0], &written, &bytes));
	struct record record = parse_only_record(recording, &bytes);
	struct sample_fields read;
	assert_succeeds(sample_fields_decode(recording, &record, &read));
	const struct wait_fields *a = &written.wait, *b = &read.wait;
	SAME(reason);
	SAME(runqueue_ns);
	SAME(summed);
	SAME(unfinished);
	SAME(waker_kind);
	SAME(waker_pid);
	SAME(waker_tid);
	SAME(waker_stack.end);
	assert_string_equal(b->waker_comm, "holder");
	assert_same_words(a->waker_stack.callchain, b->waker_stack.callchain);
}

static void a_sample_past_64_kb_is_refused(void **state)
{
	static const uint64_t chain[8192];
	struct event_desc event = { .attr.sample_type = PERF_SAMPLE_CALLCHAIN };
	struct sample_fields fields = { .stack.callchain = { (const uint8_t *)chain, 8190 } };
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	assert_false(sample_fields_encode(&event, &fields, &bytes));
	assert_int_equal(bytes.size, 0);
	fields.stack.callchain.count--;
	assert_true(sample_fields_encode(&event, &fields, &bytes));
}

struct memory_file {
	int fd;
	char path[32];
};

static struct memory_file memory_file_make(void)
{
	struct memory_file file = { memfd_create("recording", MFD_CLOEXEC) };
	snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
	return file;
}

static void memory_file_deinit(struct memory_file *file)
{
	close(file->fd);
}

struct file_plan {
	struct writer_settings settings;
	size_t samples, samples_per_round, symbols;
	bool killed;
};

static void put_symbols(struct buffer *out, size_t count)
{
	SCOPED(vector_release) VECTOR(struct recorded_symbol) symbols = { 0 };
	for (size_t i = 0; i < count; i++)
		vector_push(&symbols, (struct recorded_symbol){ i, 1, "a_function" });
	symbols_record_encode("/bin/true", &(struct build_id){ 1, { 9 } }, symbols.items, count,
			      out);
}

// Sample n has the time n + 1, and an address that does not compress.
static void write_file(const struct memory_file *file, const struct file_plan *plan)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = 12,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME };
	SCOPED(recording_release) struct recording *recording = make_recording(&attr, "exits");
	struct event_desc *event = recording->events.items[0];
	event->tracepoint_system = string_copy("kvm");
	event->tracepoint_format = string_copy(exit_format);
	recording->host.arch_name = string_copy("aarch64");
	recording->health.capture.method = CAPTURE_PER_CPU;
	SCOPED(writer_release) struct writer *writer = NULL;
	assert_succeeds(writer_create(dup(file->fd), recording, &plan->settings, &writer));
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	put_symbols(&bytes, plan->symbols);
	for (uint64_t count = 1; count <= plan->samples; count++) {
		struct sample_fields fields = { .ip = hash_mix(count, 1), .time_ns = count };
		sample_fields_encode(event, &fields, &bytes);
		assert_succeeds(writer_put_encoded(writer, bytes.bytes, bytes.size));
		bytes.size = 0;
		recording->health.capture.lost_samples = count;
		if (count % plan->samples_per_round == 0)
			assert_succeeds(writer_end_round(writer));
	}
	if (!plan->killed)
		assert_succeeds(writer_finish(writer));
}

// Reads to the end, and checks that the samples are the first ones that were written.
static struct file_plan read_contents(struct source *source)
{
	struct file_plan found = { 0 };
	for (struct record record = { RECORD_UNKNOWN }; record.type != RECORD_END;) {
		assert_succeeds(source->next(source, &record));
		if (record.type == PERF_RECORD_SAMPLE) {
			struct sample_fields fields;
			assert_succeeds(source_decode_sample(source, &record, &fields));
			assert_int_equal(fields.time_ns, ++found.samples);
			assert_int_equal(fields.ip, hash_mix(found.samples, 1));
		} else if (record.type == RECORD_SYMBOLS) {
			struct side_record side;
			assert_succeeds(side_record_decode(&record, &side));
			for (struct recorded_symbol symbol;
			     symbols_record_next(&side.symbols, &symbol);)
				assert_int_equal(symbol.start, found.symbols++);
		}
	}
	return found;
}

static const struct writer_settings forms[] = {
	{ "file" },
	{ "pipe", .pipe = true },
	{ "compressed file", .compression_level = 1 },
	{ "compressed pipe", .pipe = true, .compression_level = 1 },
};

// It is long enough to cross windows and blocks, and its symbols need several records.
static void a_file_reads_whole_even_if_its_writer_was_killed(void **state)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(forms); i++) {
		SCOPED(memory_file_deinit) struct memory_file file = memory_file_make();
		struct file_plan plan = { forms[i / 2], 200000, 50000, 20000, .killed = i % 2 };
		write_file(&file, &plan);
		SCOPED(source_release) struct source *source = NULL;
		assert_succeeds(reader_open(file.path, false, NULL, &source));
		const struct recording *recording = source->recording;
		assert_int_equal(recording->host.arch, ARCH_ARM64);
		assert_string_equal(recording->events.items[0]->name, "exits");
		assert_string_equal(recording->events.items[0]->tracepoint_format, exit_format);
		struct file_plan found = read_contents(source);
		assert_int_equal(found.samples, plan.samples);
		assert_int_equal(found.symbols, plan.symbols);
		assert_int_equal(recording->health.capture.lost_samples, plan.samples);
		assert_false(recording->health.cut_short);
	}
}

static void a_file_cut_at_any_byte_reads_as_a_prefix(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		SCOPED(memory_file_deinit) struct memory_file file = memory_file_make();
		struct file_plan plan = { forms[i], 24, 4, 3 };
		write_file(&file, &plan);
		size_t most = plan.samples;
		for (off_t size = lseek(file.fd, 0, SEEK_END); size >= 0; size--) {
			assert_int_equal(ftruncate(file.fd, size), 0);
			SCOPED(source_release) struct source *source = NULL;
			SCOPED(error_release)
			struct error *err = reader_open(file.path, false, NULL, &source);
			size_t samples = err ? 0 : read_contents(source).samples;
			// One byte less costs one record, which holds a round if it is compressed.
			size_t step = plan.settings.compression_level ? plan.samples_per_round : 1;
			assert_true(samples == most || samples + step == most);
			if (!err && samples < most)
				assert_true(source->recording->health.cut_short);
			most = samples;
		}
		assert_int_equal(most, 0);
	}
}

static void a_full_disk_is_reported(void **state)
{
	struct perf_event_attr attr = { 0 };
	SCOPED(recording_release) struct recording *recording = make_recording(&attr, NULL);
	SCOPED(writer_release) struct writer *writer = NULL;
	assert_fails_with(
		writer_create(open("/dev/full", O_WRONLY | O_CLOEXEC), recording, forms, &writer),
		"No space");
}

static void assert_value_name(const struct event_desc *event, unsigned table, uint64_t value,
			      const char *expected)
{
	SCOPED(memory_release) char *name = tracepoint_value_name(event, "why", table, value);
	assert_string_equal(name ? name : "none", expected);
}

static void tracepoint_fields_are_found_by_name(void **state)
{
	SCOPED(memory_release) char *format = string_copy(exit_format);
	struct event_desc event = { .tracepoint_format = format };
	struct cursor data = cursor_make("\0\14bashxx\0\3\0\14/a", 15,
					 __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
	struct tracepoint_field type = tracepoint_find_field(&event, "common_type");
	struct tracepoint_field comm = tracepoint_find_field(&event, "comm");
	struct tracepoint_field path = tracepoint_find_field(&event, "path");
	char text[16];
	assert_int_equal(tracepoint_number(data, &type), 12);
	tracepoint_string(data, &comm, text, sizeof text);
	assert_string_equal(text, "bash");
	tracepoint_string(data, &path, text, sizeof text);
	assert_string_equal(text, "/a");
	data.left--;
	tracepoint_string(data, &path, text, sizeof text);
	assert_string_equal(text, "");
	assert_int_equal(tracepoint_find_field(&event, "absent").size, 0);

	assert_value_name(&event, 0, 1, "ONE");
	assert_value_name(&event, 0, 0x4e, "none");
	assert_value_name(&event, 1, 0x4e, "PF excp");
	assert_value_name(&event, 1, 1, "WFx");
	assert_value_name(&event, 2, 1, "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_sample_layout_reads_back),
		cmocka_unit_test(a_wait_keeps_its_details),
		cmocka_unit_test(a_sample_past_64_kb_is_refused),
		cmocka_unit_test(a_file_reads_whole_even_if_its_writer_was_killed),
		cmocka_unit_test(a_file_cut_at_any_byte_reads_as_a_prefix),
		cmocka_unit_test(a_full_disk_is_reported),
		cmocka_unit_test(tracepoint_fields_are_found_by_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
