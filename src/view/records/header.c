#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "format/file/features.h"
#include "view/records/clock_text.h"
#include "view/records/event_text.h"
#include "view/records/records.h"
#include "view/text/put.h"

static void put_labelled(struct buffer *out, const char *label, const char *value)
{
	if (value)
		put_printable_line(out, "# %s : %s", label, value);
}

static void put_layout(struct buffer *out, const struct file_layout *layout)
{
	time_t modified = layout->modified_s ? layout->modified_s : time(NULL);
	struct tm local;
	char date[64] = "";
	if (localtime_r(&modified, &local))
		strftime(date, sizeof date, "%a %b %e %T %Y", &local);
	buffer_printf(out, "# captured on    : %s\n# header version : 1\n", date);
	buffer_printf(out, "# data offset    : %" PRIu64 "\n", layout->data_offset);
	buffer_printf(out, "# data size      : %" PRIu64 "\n", layout->data_size);
	buffer_printf(out, "# feat offset    : %" PRIu64 "\n",
		      layout->data_offset + layout->data_size);
}

static void put_host(struct buffer *out, const struct host_desc *host)
{
	put_labelled(out, "hostname", host->hostname);
	put_labelled(out, "os release", host->os_release);
	put_labelled(out, "perf version", host->tool_version);
	put_labelled(out, "arch", host->arch_name);
	if (host->cpus_online)
		buffer_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", host->cpus_online,
			      host->cpus_available);
	put_labelled(out, "cpudesc", host->cpu_desc);
	put_labelled(out, "cpuid", host->cpu_id);
	if (host->memory_kb)
		buffer_printf(out, "# total memory : %" PRIu64 " kB\n", host->memory_kb);
	if (!host->command_line.count)
		return;
	buffer_put_text(out, "# cmdline : ");
	vector_for_each(word, &host->command_line) {
		text_put_printable(out, *word);
		buffer_put_u8(out, ' ');
	}
	buffer_put_u8(out, '\n');
}

static void put_event(struct buffer *out, const struct event_desc *event)
{
	buffer_put_text(out, "# event : name = ");
	text_put_printable(out, event->name);
	buffer_put_text(out, ", ");
	for (size_t i = 0; i < event->ids.count; i++)
		buffer_printf(out, "%s %" PRIu64, i ? "," : ", id = {", event->ids.items[i]);
	buffer_put_text(out, event->ids.count ? " }, " : ", ");
	attr_put_text(out, &event->attr, " = ");
	buffer_put_u8(out, '\n');
}

static void put_string_list(struct buffer *out, const char *label, struct cursor *section)
{
	for (uint32_t left = cursor_u32(section); left; left--) {
		const char *string = feature_take_string(section);
		if (section->failed)
			return;
		put_labelled(out, label, string);
	}
}

// Later versions added each CPU's core and socket, and then dies.
static void put_cpu_topology(struct buffer *out, struct cursor section, uint32_t cpus)
{
	SCOPED(buffer_deinit) struct buffer threads = { 0 };
	put_string_list(out, "sibling sockets", &section);
	put_string_list(&threads, "sibling threads", &section);
	struct cursor places = cursor_split(&section, 8 * (uint64_t)cpus);
	bool has_dies = section.left && !section.failed;
	put_string_list(out, "sibling dies   ", &section);
	buffer_put(out, threads.bytes, threads.size);
	for (uint32_t cpu = 0; places.left; cpu++) {
		buffer_printf(out, "# CPU %u: Core ID %d, ", cpu, (int32_t)cursor_u32(&places));
		if (has_dies)
			buffer_printf(out, "Die ID %d, ", (int32_t)cursor_u32(&section));
		buffer_printf(out, "Socket ID %d\n", (int32_t)cursor_u32(&places));
	}
}

static void put_numa_topology(struct buffer *out, struct cursor section)
{
	for (uint32_t left = cursor_u32(&section); left && !section.failed; left--) {
		uint32_t node = cursor_u32(&section);
		uint64_t total_kb = cursor_u64(&section);
		buffer_printf(out,
			      "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n",
			      node, total_kb, cursor_u64(&section));
		put_printable_line(out, "# node%u cpu list : %s", node,
				   feature_take_string(&section));
	}
}

static void put_caches(struct buffer *out, struct cursor section)
{
	cursor_u32(&section); // The section's version.
	buffer_put_text(out, "# CPU cache info:\n");
	for (uint32_t left = cursor_u32(&section); left && !section.failed; left--) {
		uint32_t level = cursor_u32(&section);
		cursor_take(&section, 3, sizeof(uint32_t)); // Line size, sets and ways.
		const char *kind = feature_take_string(&section);
		const char *size = feature_take_string(&section);
		put_printable_line(out, "#  L%u %-15s %8s [%s]", level, kind, size,
				   feature_take_string(&section));
	}
}

static void put_hybrid_topology(struct buffer *out, struct cursor section)
{
	buffer_put_text(out, "# hybrid cpu system:\n");
	for (uint32_t left = cursor_u32(&section); left && !section.failed; left--) {
		const char *pmu = feature_take_string(&section);
		put_printable_line(out, "# %s cpu list : %s", pmu, feature_take_string(&section));
	}
}

static void put_memory_topology(struct buffer *out, struct cursor section)
{
	cursor_u64(&section); // The section's version.
	uint64_t block_size = cursor_u64(&section);
	uint64_t count = cursor_u64(&section);
	buffer_printf(out, "# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n", count,
		      block_size);
	for (; count && !section.failed; count--) {
		uint64_t node = cursor_u64(&section);
		cursor_u64(&section); // The number of bits, which follows again.
		uint64_t bits = cursor_u64(&section);
		struct word_array blocks = cursor_words(&section, bits / 64 + (bits % 64 != 0));
		uint64_t present = 0;
		for (size_t i = 0; i < blocks.count; i++)
			present += (uint64_t)__builtin_popcountll(word_at(&blocks, i));
		buffer_printf(out, "#  %3" PRIu64 " [%s]\n", node,
			      format_size(present * block_size).text);
	}
}

static void put_pmu_mappings(struct buffer *out, struct cursor section)
{
	buffer_put_text(out, "# pmu mappings: ");
	for (uint32_t i = 0, count = cursor_u32(&section); i < count && !section.failed; i++) {
		uint32_t type = cursor_u32(&section);
		buffer_put_text(out, i ? ", " : "");
		text_put_printable(out, feature_take_string(&section));
		buffer_printf(out, " = %u", type);
	}
	buffer_put_u8(out, '\n');
}

static void put_capabilities(struct buffer *out, struct cursor *section)
{
	for (uint32_t i = 0, count = cursor_u32(section); i < count && !section->failed; i++) {
		buffer_put_text(out, i ? ", " : " pmu capabilities: ");
		text_put_printable(out, feature_take_string(section));
		buffer_put_u8(out, '=');
		text_put_printable(out, feature_take_string(section));
	}
	buffer_put_u8(out, '\n');
}

// Each PMU's name follows its capabilities.
static void put_pmu_capabilities(struct buffer *out, struct cursor section)
{
	for (uint32_t left = cursor_u32(&section); left && !section.failed; left--) {
		SCOPED(buffer_deinit) struct buffer list = { 0 };
		put_capabilities(&list, &section);
		buffer_put_text(out, "# ");
		text_put_printable(out, feature_take_string(&section));
		buffer_put(out, list.bytes, list.size);
	}
}

static void put_groups(struct buffer *out, const struct recording *recording)
{
	vector_for_each(event, &recording->events) {
		if ((*event)->group_size > 1) {
			buffer_put_text(out, "# group: ");
			group_put_text(out, recording, *event);
			buffer_put_u8(out, '\n');
		}
	}
}

static void put_sample_times(struct buffer *out, const struct recording *recording)
{
	const uint64_t times_ns[] = { recording->first_sample_ns, recording->last_sample_ns };
	for (int i = 0; i < 2; i++)
		buffer_printf(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n",
			      i ? "last" : "first", times_ns[i] / NS_PER_S,
			      times_ns[i] % NS_PER_S / NS_PER_US);
	buffer_printf(out, "# sample duration : %10.3f ms\n",
		      (double)(times_ns[1] - times_ns[0]) / 1e6);
}

static void put_compression(struct buffer *out, struct cursor section)
{
	cursor_take(&section, 2, sizeof(uint32_t)); // The section's version, and the method.
	uint32_t level = cursor_u32(&section);
	buffer_printf(out, "# compressed : Zstd, level = %u, ratio = %u\n", level,
		      cursor_u32(&section));
}

static bool is_lengthy(enum feature_id id)
{
	return id == FEATURE_CPU_TOPOLOGY || id == FEATURE_NUMA_TOPOLOGY || id == FEATURE_CACHE ||
	       id == FEATURE_MEM_TOPOLOGY || id == FEATURE_HYBRID_TOPOLOGY;
}

static void put_feature(struct buffer *out, const struct recording *recording, enum feature_id id)
{
	struct cursor section = feature_cursor(recording, id);
	switch (id) {
	case FEATURE_CPU_TOPOLOGY:
		put_cpu_topology(out, section, recording->host.cpus_available);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		put_numa_topology(out, section);
		break;
	case FEATURE_BRANCH_STACK:
		buffer_put_text(out, "# contains samples with branch stack\n");
		break;
	case FEATURE_PMU_MAPPINGS:
		put_pmu_mappings(out, section);
		break;
	case FEATURE_GROUP_DESC:
		put_groups(out, recording);
		break;
	case FEATURE_AUXTRACE:
		buffer_put_text(out, "# contains AUX area data (e.g. instruction trace)\n");
		break;
	case FEATURE_STAT:
		buffer_put_text(out, "# contains stat data\n");
		break;
	case FEATURE_CACHE:
		put_caches(out, section);
		break;
	case FEATURE_SAMPLE_TIME:
		put_sample_times(out, recording);
		break;
	case FEATURE_MEM_TOPOLOGY:
		put_memory_topology(out, section);
		break;
	case FEATURE_CLOCKID:
		buffer_printf(out, "# clockid frequency: %" PRIu64 " MHz\n",
			      cursor_u64(&section) * 1000);
		break;
	case FEATURE_DIR_FORMAT:
		buffer_printf(out, "# directory data version : %" PRIu64 "\n",
			      cursor_u64(&section));
		break;
	case FEATURE_COMPRESSED:
		put_compression(out, section);
		break;
	case FEATURE_CPU_PMU_CAPS:
		buffer_put_text(out, "# cpu");
		put_capabilities(out, &section);
		break;
	case FEATURE_CLOCK_DATA:
		clock_put_reference(out, recording);
		break;
	case FEATURE_HYBRID_TOPOLOGY:
		put_hybrid_topology(out, section);
		break;
	case FEATURE_PMU_CAPS:
		put_pmu_capabilities(out, section);
		break;
	case FEATURE_CPU_DOMAIN_INFO:
		buffer_put_text(out, "# contains the scheduler's domains\n");
		break;
	case FEATURE_E_MACHINE:
		buffer_printf(out, "# e_machine : %u\n", cursor_u32(&section));
		buffer_printf(out, "#   e_flags : %u\n", cursor_u32(&section));
		break;
	case FEATURE_CLN_SIZE:
		buffer_printf(out, "# cacheline size: %u\n", cursor_u32(&section));
		break;
	default:
		break;
	}
}

static void put_missing(struct buffer *out, const struct recording *recording)
{
	buffer_put_text(out, "# missing features: ");
	for (enum feature_id id = 1; id < FEATURE_CPU_DOMAIN_INFO; id++)
		if (!recording->features[id].bytes)
			buffer_printf(out, "%s ", feature_name(id));
	buffer_put_u8(out, '\n');
}

void header_print(FILE *out, const struct recording *recording, bool extended)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put_text(&text, "# ========\n");
	put_layout(&text, &recording->layout);
	put_host(&text, &recording->host);
	vector_for_each(event, &recording->events)
		put_event(&text, *event);
	for (enum feature_id id = FEATURE_CPU_TOPOLOGY; id < FEATURE_COUNT; id++) {
		if (!recording->features[id].bytes)
			continue;
		if (is_lengthy(id) && !extended)
			buffer_printf(&text, "# %s info available, use -I to display\n",
				      feature_name(id));
		else
			put_feature(&text, recording, id);
	}
	if (!recording->layout.pipe)
		put_missing(&text, recording);
	buffer_put_text(&text, "# ========\n#\n");
	fputs(buffer_text(&text), out);
}
