#include "kernel/events/event_catalog.h"

#include "base/containers/string_table.h"
#include "base/text.h"
#include "kernel/events/event_open.h"
#include "kernel/events/generic_events.h"
#include "kernel/system/resctrl.h"

struct error *event_catalog_open(struct event_catalog *catalog, const char *events_file)
{
	pmus_read(&catalog->pmus);
	return events_file ? event_file_read(events_file, &catalog->file_events) : NULL;
}

void event_catalog_close(struct event_catalog *catalog)
{
	pmus_deinit(&catalog->pmus);
	vendor_events_deinit(&catalog->file_events);
	tracefs_close(&catalog->tracefs);
}

void listed_events_deinit(listed_event_vector *events)
{
	vector_for_each(event, events) {
		free(event->name);
		free(event->alias);
		free(event->description);
		free(event->pmu);
		free(event->encoding);
	}
	vector_deinit(events);
}

static struct listed_event *add(listed_event_vector *events, enum event_kind kind, char *name,
				const char *description)
{
	vector_push(events,
		    (struct listed_event){
			    .kind = kind,
			    .name = name,
			    .description =
				    description && *description ? string_copy(description) : NULL,
		    });
	return vector_last(events);
}

static void list_generic(enum event_kind kind, listed_event_vector *events)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		enum event_kind own = event->origin != ORIGIN_KERNEL	? KIND_TOOL :
				      event->type == PERF_TYPE_HARDWARE ? KIND_HARDWARE :
									  KIND_SOFTWARE;
		if (own == kind)
			add(events, kind, string_copy(event->name), event->description)->alias =
				event->alias ? string_copy(event->alias) : NULL;
	}
}

static void list_aliases(const struct pmu *pmu, listed_event_vector *events)
{
	SCOPED(string_vector_deinit) string_vector aliases = { 0 };
	pmu_list_aliases(pmu, &aliases);
	vector_for_each(alias, &aliases) {
		SCOPED(memory_release) char *terms = pmu_read_alias(pmu, *alias, NULL);
		struct listed_event *event =
			add(events, KIND_PMU, string_printf("%s/%s/", pmu->family, *alias), NULL);
		event->pmu = string_copy(pmu->family);
		event->encoding = string_printf("%s/%s/", pmu->family, terms ? terms : "");
	}
}

static void list_terms(const struct pmu *pmu, listed_event_vector *events)
{
	SCOPED(string_vector_deinit) string_vector fields = { 0 };
	pmu_list_fields(pmu, &fields);
	SCOPED(buffer_deinit) struct buffer terms = { 0 };
	vector_for_each(field, &fields)
		buffer_printf(&terms, "%s%s", terms.size ? ", " : "Its terms: ", *field);
	if (fields.count)
		add(events, KIND_TEMPLATE, string_printf("%s/TERM=VALUE,.../", pmu->family),
		    buffer_text(&terms));
}

static bool is_new(struct string_table *seen, const char *name)
{
	size_t before = seen->strings.count;
	return string_table_id(seen, name) == before;
}

// Calls `list` for the first instance of each PMU.
static void list_families(const struct event_catalog *catalog,
			  void (*list)(const struct pmu *, listed_event_vector *),
			  listed_event_vector *events)
{
	SCOPED(string_table_deinit) struct string_table seen = { 0 };
	vector_for_each(pmu, &catalog->pmus)
		if (is_new(&seen, pmu->family))
			list(pmu, events);
}

// resctrl stands in only where the kernel lacks the PMU.
static void list_resctrl(const struct event_catalog *catalog, listed_event_vector *events)
{
	if (pmus_find(&catalog->pmus, RESCTRL_PMU))
		return;
	for (enum resctrl_metric metric = 0; metric < RESCTRL_METRICS; metric++) {
		const struct resctrl_event *event = &resctrl_events[metric];
		SCOPED(error_release) struct error *missing = resctrl_check(metric);
		if (!missing)
			add(events, KIND_PMU, string_printf(RESCTRL_PMU "/%s/", event->name),
			    event->description)
				->pmu = string_copy(RESCTRL_PMU);
	}
}

static void add_vendor_events(const vendor_event_vector *found, struct string_table *seen,
			      listed_event_vector *events)
{
	vector_for_each(vendor, found) {
		if (!is_new(seen, vendor->name))
			continue;
		struct listed_event *event =
			add(events, KIND_VENDOR, string_copy(vendor->name), vendor->description);
		event->pmu = string_copy(vendor->pmu);
		if (vendor->terms)
			event->encoding = string_printf("%s/%s/", vendor->pmu, vendor->terms);
	}
}

static struct error *list_vendor(const struct event_catalog *catalog, listed_event_vector *events)
{
	SCOPED(string_table_deinit) struct string_table seen = { 0 };
	SCOPED(vendor_events_deinit) vendor_event_vector known = { 0 };
	// libpfm4 goes by the CPU's model, even in a virtual machine that has no counters.
	bool has_counters = false;
	vector_for_each(pmu, &catalog->pmus)
		has_counters |= pmu->is_core;
	struct error *err = has_counters ? pfm_list(&known) : NULL;
	add_vendor_events(&catalog->file_events, &seen, events);
	add_vendor_events(&known, &seen, events);
	return err;
}

static void list_templates(const struct event_catalog *catalog, listed_event_vector *events)
{
	list_families(catalog, list_terms, events);
	add(events, KIND_TEMPLATE, string_copy("rNNN"), "An event of the CPU by its code, in hex");
	add(events, KIND_TEMPLATE, string_copy("mem:ADDRESS[/LENGTH][:rwx]"),
	    "Accesses to an address, by a hardware breakpoint");
}

struct error *event_catalog_list(struct event_catalog *catalog, enum event_kind kind,
				 listed_event_vector *events)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	struct error *err = NULL;
	switch (kind) {
	case KIND_CACHE:
		cache_events_list(&names);
		break;
	case KIND_PMU:
		list_families(catalog, list_aliases, events);
		list_resctrl(catalog, events);
		break;
	case KIND_VENDOR:
		return list_vendor(catalog, events);
	case KIND_TEMPLATE:
		list_templates(catalog, events);
		break;
	case KIND_TRACEPOINT:
		err = tracefs_open(&catalog->tracefs);
		if (!err)
			err = tracefs_match(&catalog->tracefs, "*", "*", &names);
		break;
	default:
		list_generic(kind, events);
	}
	vector_for_each(name, &names)
		add(events, kind, TAKE(*name), NULL);
	return err;
}

bool listed_event_is_available(const struct listed_event *event)
{
	struct generic_event generic;
	if ((event->kind != KIND_HARDWARE && event->kind != KIND_CACHE) ||
	    !generic_event_find(event->name, &generic))
		return true;
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = generic.type,
		.config = generic.config,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct event_place self = EVENT_ANYWHERE;
	self.tid = 0;
	SCOPED(fd_release) int fd = event_open_attr(attr, self);
	return fd >= 0;
}
