#include "kernel/events/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "kernel/system/system.h"

static bool read_cpus(struct pmu *pmu, const char *file)
{
	SCOPED(memory_release) char *list = file_read_value("%s/%s", pmu->folder, file);
	if (list)
		error_destroy(parse_number_list(list, &pmu->cpus));
	return list;
}

static char *family_name(const struct pmu *pmu)
{
	// Arm's are told apart by an address in hex.
	const char *suffix = strrchr(pmu->name, '_');
	size_t digits = suffix ? strspn(suffix + 1, "0123456789abcdef") : 0;
	bool numbered = digits && !suffix[1 + digits] && strpbrk(suffix, "0123456789");
	return numbered && !pmu->is_core ? string_copy_n(pmu->name, suffix - pmu->name) :
					   string_copy(pmu->name);
}

static int compare_pmus(const void *a, const void *b)
{
	return strverscmp(((const struct pmu *)a)->name, ((const struct pmu *)b)->name);
}

void pmus_read(pmu_vector *pmus)
{
	SCOPED(memory_release)
	char *devices = string_printf("%s/bus/event_source/devices", sysfs_root());
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	error_destroy(file_list_folder(devices, &names));
	vector_for_each(name, &names) {
		int64_t type;
		if (!file_read_number(&type, "%s/%s/type", devices, *name))
			continue;
		struct pmu *pmu = vector_add(pmus);
		pmu->name = string_copy(*name);
		pmu->folder = string_printf("%s/%s", devices, *name);
		pmu->type = (uint32_t)type;
		pmu->is_core = text_equal(*name, "cpu") || read_cpus(pmu, "cpus");
		pmu->is_uncore = !pmu->is_core && read_cpus(pmu, "cpumask");
		pmu->family = family_name(pmu);
	}
	size_t cores = 0;
	vector_for_each(pmu, pmus)
		cores += pmu->is_core;
	vector_for_each(pmu, pmus)
		pmu->is_hybrid = pmu->is_core && cores > 1;
	vector_sort(pmus, compare_pmus);
}

void pmus_deinit(pmu_vector *pmus)
{
	vector_for_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->family);
		free(pmu->folder);
		free(pmu->cpus.items);
	}
	vector_deinit(pmus);
}

const struct pmu *pmus_find(const pmu_vector *pmus, const char *name)
{
	vector_for_each(pmu, pmus)
		if (text_equal(pmu->name, name))
			return pmu;
	return NULL;
}

static bool name_matches(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, 0) == 0 ||
	       (text_starts_with(name, "uncore_") &&
		fnmatch(pattern, name + strlen("uncore_"), 0) == 0);
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	return name_matches(pmu->name, pattern) || name_matches(pmu->family, pattern) ||
	       (pmu->is_core && text_equal(pattern, "cpu"));
}

void pmu_claim_event(const struct pmu *pmu, struct event *event)
{
	event->pmu = string_copy(pmu->name);
	event->is_uncore = pmu->is_uncore;
	vector_for_each(cpu, &pmu->cpus)
		vector_push(&event->cpus, *cpu);
}

bool pmu_find_field(const struct pmu *pmu, const char *name, struct pmu_field *out)
{
	// "config:0-7,32-35"
	SCOPED(memory_release) char *format = file_read_value("%s/format/%s", pmu->folder, name);
	const char *colon = format ? strchr(format, ':') : NULL;
	if (!colon || !text_starts_with(format, "config"))
		return false;
	SCOPED(vector_release) u32_vector bits = { 0 };
	SCOPED(error_release) struct error *err = parse_number_list(colon + 1, &bits);
	if (err || *vector_last(&bits) >= 64)
		return false;
	*out = (struct pmu_field){ .word = isdigit((unsigned char)colon[-1]) ? colon[-1] - '0' :
									       0 };
	vector_for_each(bit, &bits)
		out->mask |= UINT64_C(1) << *bit;
	return true;
}

struct error *pmu_field_set(const struct pmu_field *field, uint64_t value,
			    struct perf_event_attr *attr)
{
	__u64 *const words[] = { &attr->config, &attr->config1, &attr->config2 };
	if (field->word >= ARRAY_SIZE(words))
		return error_hint(error_create(0, "it lies in config%u", field->word),
				  "dwell sets config, config1 and config2 only");
	int width = __builtin_popcountll(field->mask);
	if (width < 64 && value >> width)
		return error_hint(
			error_create(0, "%#" PRIx64 " does not fit its %d bits", value, width),
			"the most is %#" PRIx64, (UINT64_C(1) << width) - 1);
	__u64 *word = words[field->word];
	*word &= ~field->mask;
	for (uint64_t left = field->mask; left; left &= left - 1, value >>= 1)
		*word |= value & 1 ? left & -left : 0;
	return NULL;
}

static void list_subfolder(const struct pmu *pmu, const char *subfolder, string_vector *names)
{
	SCOPED(memory_release) char *path = string_printf("%s/%s", pmu->folder, subfolder);
	error_destroy(file_list_folder(path, names));
}

void pmu_list_fields(const struct pmu *pmu, string_vector *names)
{
	list_subfolder(pmu, "format", names);
}

void pmu_list_aliases(const struct pmu *pmu, string_vector *names)
{
	static const char *const attributes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	SCOPED(string_vector_deinit) string_vector files = { 0 };
	list_subfolder(pmu, "events", &files);
	vector_for_each(file, &files) {
		bool is_attribute = false;
		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
			is_attribute |= text_ends_with(*file, attributes[i]);
		if (!is_attribute)
			vector_push(names, TAKE(*file));
	}
}

static void read_alias_attributes(const char *path, struct event *event)
{
	SCOPED(memory_release) char *scale = file_read_value("%s.scale", path);
	if (scale)
		error_destroy(parse_double(scale, &event->scale));
	free(event->unit);
	event->unit = file_read_value("%s.unit", path);
	int64_t flag;
	event->per_package = file_read_number(&flag, "%s.per-pkg", path) && flag;
	event->snapshot = file_read_number(&flag, "%s.snapshot", path) && flag;
}

char *pmu_read_alias(const struct pmu *pmu, const char *name, struct event *event)
{
	SCOPED(string_vector_deinit) string_vector aliases = { 0 };
	pmu_list_aliases(pmu, &aliases);
	vector_for_each(alias, &aliases) {
		if (strcasecmp(*alias, name) != 0)
			continue;
		SCOPED(memory_release)
		char *path = string_printf("%s/events/%s", pmu->folder, *alias);
		if (event)
			read_alias_attributes(path, event);
		return file_read_value("%s", path);
	}
	return NULL;
}
