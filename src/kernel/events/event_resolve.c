#include "kernel/events/event_resolve.h"

#include <linux/hw_breakpoint.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/events/event_terms.h"
#include "kernel/events/generic_events.h"
#include "kernel/system/resctrl.h"

struct lookup {
	struct event_catalog *catalog;
	const struct event_phrase *phrase;
	event_vector *out;
	size_t first; // The index of the phrase's first event.
	const char *modifiers; // Those in the phrase's head, or NULL.
};

static bool found_any(const struct lookup *lookup)
{
	return lookup->out->count > lookup->first;
}

static bool is_hybrid(const struct event_catalog *catalog)
{
	vector_for_each(pmu, &catalog->pmus)
		if (pmu->is_hybrid)
			return true;
	return false;
}

static struct event *add_event(struct lookup *lookup, uint32_t type, uint64_t config)
{
	return events_add(lookup->out, lookup->phrase->text, type, config);
}

// `name` is what the user called it, or NULL if the phrase already names one PMU.
static struct event *add_pmu_event(struct lookup *lookup, const struct pmu *pmu, const char *name)
{
	struct event *event = add_event(lookup, pmu->type, 0);
	pmu_claim_event(pmu, event);
	if (!pmu->is_hybrid) {
		event->merged_into = lookup->first;
		return event;
	}
	// Each kind of core has its own line, as their counts do not compare.
	const char *modifiers = lookup->modifiers ? lookup->modifiers : lookup->phrase->modifiers;
	event_rename(event,
		     name ? string_printf("%s/%s/%s", pmu->name, name, modifiers ? modifiers : "") :
			    string_printf("%s%s", pmu->name, strchr(lookup->phrase->text, '/')));
	return event;
}

// Applies `text`, and then the phrase's own terms, other than `skipped`.
static struct error *apply_with_phrase(struct lookup *lookup, struct event *event,
				       const struct pmu *pmu, const char *text,
				       const struct term *skipped)
{
	SCOPED(terms_deinit) term_vector terms = { 0 };
	struct error *err = terms_parse(text, &terms);
	vector_for_each(term, &lookup->phrase->terms)
		if (term != skipped)
			vector_push(&terms,
				    (struct term){ string_copy(term->name),
						   term->value ? string_copy(term->value) : NULL });
	return err ? err : event_apply_terms(event, pmu, &terms);
}

static struct error *add_generic(struct lookup *lookup, const char *name,
				 const struct generic_event *generic)
{
	if (generic->type == PERF_TYPE_SOFTWARE || !is_hybrid(lookup->catalog)) {
		struct event *event = add_event(lookup, generic->type, generic->config);
		event->origin = generic->origin;
		if (generic->origin != ORIGIN_KERNEL)
			event->unit = string_copy("ns");
		return event_apply_terms(event, NULL, &lookup->phrase->terms);
	}
	struct error *err = NULL;
	// In reverse, as cpu_core goes before cpu_atom.
	for (size_t i = lookup->catalog->pmus.count; !err && i--;) {
		const struct pmu *pmu = &lookup->catalog->pmus.items[i];
		if (pmu->is_core)
			err = apply_with_phrase(lookup, add_pmu_event(lookup, pmu, name), pmu, name,
						NULL);
	}
	return err;
}

static struct error *add_aliases(struct lookup *lookup, const char *name)
{
	struct error *err = NULL;
	vector_for_each(pmu, &lookup->catalog->pmus) {
		SCOPED(memory_release) char *alias = err ? NULL : pmu_read_alias(pmu, name, NULL);
		if (alias)
			err = apply_with_phrase(lookup, add_pmu_event(lookup, pmu, name), pmu, name,
						NULL);
	}
	return err;
}

static struct error *missing_pmu(const struct event_catalog *catalog, const char *name)
{
	struct error *err = error_create(0, "this machine has no PMU '%s'", name);
	if (text_equal(name, "cpu"))
		return error_hint(err, "it has no hardware counters, as is usual in a virtual one");
	struct spelling spelling = { .word = name };
	vector_for_each(pmu, &catalog->pmus)
		spelling_offer(&spelling, pmu->family);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "'dwell list pmu' shows what it has");
}

// With `only`, a term of the phrase holds the name, and the head says which PMU is meant.
static struct error *add_file_events(struct lookup *lookup, const char *name,
				     const struct term *only)
{
	const char *wanted_pmu = NULL;
	vector_for_each(vendor, &lookup->catalog->file_events) {
		if (strcasecmp(vendor->name, name) != 0 ||
		    (wanted_pmu && text_equal(wanted_pmu, vendor->pmu)))
			continue;
		wanted_pmu = vendor->pmu;
		vector_for_each(pmu, &lookup->catalog->pmus) {
			if (!pmu_matches(pmu, vendor->pmu) ||
			    (only && !pmu_matches(pmu, lookup->phrase->head)))
				continue;
			struct event *event = add_pmu_event(lookup, pmu, only ? NULL : name);
			event->scale = vendor->scale;
			event->unit = vendor->unit ? string_copy(vendor->unit) : NULL;
			struct error *err =
				apply_with_phrase(lookup, event, pmu, vendor->terms, only);
			if (err)
				return err;
		}
	}
	return wanted_pmu && !found_any(lookup) ? missing_pmu(lookup->catalog, wanted_pmu) : NULL;
}

static const struct pmu *pmu_of_type(const struct event_catalog *catalog, uint32_t type)
{
	vector_for_each(pmu, &catalog->pmus)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

static struct error *add_pfm_events(struct lookup *lookup, const char *name,
				    const struct term *only)
{
	bool found;
	struct pfm_encoding code;
	// Without the library the name is unknown, and the message for that mentions it.
	error_destroy(pfm_encode(name, &found, &code));
	if (!found)
		return NULL;
	SCOPED(memory_release)
	char *terms = string_printf("config=%ju,config1=%ju", (uintmax_t)code.config,
				    (uintmax_t)code.config1);
	const struct pmu *own = pmu_of_type(lookup->catalog, code.type);
	if (!own)
		return apply_with_phrase(lookup, add_event(lookup, code.type, 0), NULL, terms,
					 only);
	// libpfm4 answers with the first instance of an uncore PMU, unless "pmu::" chose one.
	bool wants_all = own->is_uncore && !strstr(name, "::");
	struct error *err = NULL;
	vector_for_each(pmu, &lookup->catalog->pmus)
		if (!err && (wants_all ? pmu_matches(pmu, own->family) : pmu == own) &&
		    (!only || pmu_matches(pmu, lookup->phrase->head)))
			err = apply_with_phrase(lookup,
						add_pmu_event(lookup, pmu, only ? NULL : name), pmu,
						terms, only);
	return err;
}

// Tries `name` as a vendor's. The `earlier` error, which may be NULL, stands unless that finds it.
static struct error *retry_as_vendors(struct lookup *lookup, const char *name,
				      const struct term *only, struct error *earlier)
{
	struct error *err = add_file_events(lookup, name, only);
	if (!err && !found_any(lookup))
		err = add_pfm_events(lookup, name, only);
	if (!found_any(lookup))
		return error_first(earlier, err);
	error_destroy(earlier);
	return err;
}

static struct error *add_resctrl_event(struct lookup *lookup)
{
	const term_vector *terms = &lookup->phrase->terms;
	for (enum resctrl_metric metric = 0; terms->count && metric < RESCTRL_METRICS; metric++) {
		const struct resctrl_event *known = &resctrl_events[metric];
		if (!text_equal(known->name, terms->items[0].name))
			continue;
		struct event *event = add_event(lookup, PERF_TYPE_MAX, metric);
		event->origin = ORIGIN_RESCTRL;
		event->unit = string_copy(known->unit);
		event->scale = known->scale;
		event->snapshot = metric == RESCTRL_OCCUPANCY;
		return error_first(apply_with_phrase(lookup, event, NULL, "", &terms->items[0]),
				   resctrl_check(metric));
	}
	return error_hint(
		error_create(0, "unknown term '%s'", terms->count ? terms->items[0].name : ""),
		RESCTRL_PMU " has llc_occupancy, local_bytes and total_bytes");
}

// PMU/TERMS/. It finds nothing if the head is not a PMU.
static struct error *add_pmu_events(struct lookup *lookup)
{
	const struct event_phrase *phrase = lookup->phrase;
	const struct pmu *exact = pmus_find(&lookup->catalog->pmus, phrase->head);
	struct error *err = NULL;
	vector_for_each(pmu, &lookup->catalog->pmus)
		if (!err && (exact ? pmu == exact : pmu_matches(pmu, phrase->head)))
			err = event_apply_terms(add_pmu_event(lookup, pmu, NULL), pmu,
						&phrase->terms);
	if (!found_any(lookup) && text_equal(phrase->head, RESCTRL_PMU))
		return add_resctrl_event(lookup);
	if (!err || phrase->terms.items[0].value)
		return err;

	// "cpu/sq_misc.split_lock,cmask=1/"
	while (found_any(lookup))
		event_deinit(&lookup->out->items[--lookup->out->count]);
	const struct term *name = &phrase->terms.items[0];
	return retry_as_vendors(lookup, name->name, name, err);
}

static struct error *parse_access(const char *letters, uint32_t *access)
{
	*access = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
		  (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0) |
		  (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0);
	if ((size_t)__builtin_popcount(*access) != strlen(letters) || !*access ||
	    *access > HW_BREAKPOINT_X)
		return error_hint(error_create(0, "'%s' is not a kind of access", letters),
				  "give r, w, rw or x");
	return NULL;
}

// `text` is ADDRESS[/LENGTH][:ACCESS], and is cut up.
static struct error *add_breakpoint(struct lookup *lookup, char *text)
{
	char *length_text = strsep(&text, ":"), *address_text = strsep(&length_text, "/");
	uint32_t access = HW_BREAKPOINT_RW;
	struct error *err = text ? parse_access(text, &access) : NULL;
	uint64_t address = 0, length = HW_BREAKPOINT_LEN_4;
#ifdef __x86_64__
	if (access == HW_BREAKPOINT_X)
		length = sizeof(long);
#endif
	err = error_first(err, parse_u64(address_text, &address));
	if (length_text)
		err = error_first(err, parse_u64(length_text, &length));
	if (err)
		return err;
	struct event *event = add_event(lookup, PERF_TYPE_BREAKPOINT, 0);
	event->attr.bp_type = access;
	event->attr.bp_addr = address;
	event->attr.bp_len = length;
	return event_apply_terms(event, NULL, &lookup->phrase->terms);
}

static struct error *add_tracepoints(struct lookup *lookup, const char *pattern)
{
	struct tracefs *tracefs = &lookup->catalog->tracefs;
	SCOPED(memory_release) char *system_glob = string_copy_n(pattern, strcspn(pattern, ":"));
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	struct error *err = tracefs_open(tracefs);
	if (!err)
		err = tracefs_match(tracefs, system_glob, strchr(pattern, ':') + 1, &names);
	for (size_t i = 0; !err && i < names.count; i++) {
		const char *name = names.items[i], *colon = strchr(name, ':');
		struct event *event = events_add(lookup->out, name, PERF_TYPE_TRACEPOINT, 0);
		event->tracepoint_system = string_copy_n(name, colon - name);
		event->tracepoint_name = string_copy(colon + 1);
		uint64_t id;
		err = tracefs_event_id(tracefs, event->tracepoint_system, colon + 1, &id);
		event->attr.config = id;
		err = error_first(err, event_apply_terms(event, NULL, &lookup->phrase->terms));
	}
	return err;
}

static struct error *unknown_name(struct event_catalog *catalog, const char *name)
{
	bool is_tracepoint = strchr(name, ':');
	SCOPED(listed_events_deinit) listed_event_vector known = { 0 };
	SCOPED(error_release) struct error *unlisted = NULL;
	for (enum event_kind kind = 0; kind < KIND_COUNT; kind++)
		if (is_tracepoint == (kind == KIND_TRACEPOINT))
			unlisted = error_first(unlisted, event_catalog_list(catalog, kind, &known));
	// A tracepoint's name may have come without its system.
	SCOPED(string_vector_deinit) string_vector namesakes = { 0 };
	SCOPED(error_release) struct error *closed = tracefs_open(&catalog->tracefs);
	if (!closed)
		closed = tracefs_match(&catalog->tracefs, "*", name, &namesakes);
	struct spelling spelling = { .word = name };
	vector_for_each(event, &known) {
		spelling_offer(&spelling, event->name);
		if (event->alias)
			spelling_offer(&spelling, event->alias);
	}
	struct error *err = error_create(0, "this machine has no such %s",
					 is_tracepoint ? "tracepoint" : "event");
	if (is_tracepoint && text_starts_with(name, "probe"))
		return error_hint(err,
				  "'dwell probe --add' makes one, and 'dwell probe -l' lists them");
	if (text_starts_with(name, "sdt_"))
		return error_hint(err, "first run: dwell probe -x FILE --add %s", name);
	if (namesakes.count || spelling.best)
		return error_hint(err, "did you mean '%s'?",
				  namesakes.count ? namesakes.items[0] : spelling.best);
	if (unlisted && unlisted->hint)
		return error_hint(err, "for a vendor's names, %s", unlisted->hint);
	if (strchr(name, '.'))
		return error_hint(err, "libpfm4 does not know it for this CPU: give the vendor's "
				       "JSON file with --events-file, or see 'dwell list'");
	return error_hint(err, "see 'dwell list'");
}

// Cuts off what follows the last colon, if that is modifiers.
static const char *cut_modifiers(char *head)
{
	char *colon = strrchr(head, ':');
	if (!colon || !text_is_modifiers(colon + 1))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static struct error *add_by_name(struct lookup *lookup, char *name)
{
	if (text_starts_with(name, "mem:"))
		return add_breakpoint(lookup, name + strlen("mem:"));
	struct error *err =
		strchr(name, ':') ? add_tracepoints(lookup, name) : add_aliases(lookup, name);
	// libpfm4's own spelling looks like a tracepoint.
	return found_any(lookup) ? err : retry_as_vendors(lookup, name, NULL, err);
}

// `head` is a copy, which lookup->modifiers may lead into.
static struct error *add_named_events(struct lookup *lookup, char *head)
{
	struct generic_event generic;
	SCOPED(memory_release) char *start = string_copy_n(head, strcspn(head, ":"));
	if (generic_event_find(start, &generic)) {
		lookup->modifiers = head[strlen(start)] ? head + strlen(start) + 1 : NULL;
		return add_generic(lookup, start, &generic);
	}
	lookup->modifiers = cut_modifiers(head);
	struct error *err = add_by_name(lookup, head);
	if (err || found_any(lookup))
		return err;
	if (lookup->modifiers && !strchr(head, ':')) {
		// A tracepoint's name may consist of such letters: "probe_db:keep".
		SCOPED(error_release)
		struct error *unreadable = add_tracepoints(lookup, lookup->phrase->head);
		lookup->modifiers = NULL;
		if (found_any(lookup))
			return TAKE(unreadable);
	}
	if (lookup->phrase->has_terms && !strpbrk(head, ":."))
		return missing_pmu(lookup->catalog, head);
	return unknown_name(lookup->catalog, head);
}

struct error *event_resolve(struct event_catalog *catalog, const struct event_phrase *phrase,
			    event_vector *out)
{
	struct lookup lookup = {
		.catalog = catalog, .phrase = phrase, .out = out, .first = out->count
	};
	SCOPED(memory_release) char *head = string_copy(phrase->head);
	struct error *err = phrase->has_terms ? add_pmu_events(&lookup) : NULL;
	if (!err && !found_any(&lookup))
		err = add_named_events(&lookup, head);
	for (size_t i = lookup.first; !err && i < out->count; i++) {
		if (lookup.modifiers)
			err = event_apply_modifiers(&out->items[i], lookup.modifiers, false);
		if (!err && phrase->modifiers)
			err = event_apply_modifiers(&out->items[i], phrase->modifiers,
						    lookup.modifiers);
	}
	return error_wrap(err, "event '%s'", phrase->text);
}
