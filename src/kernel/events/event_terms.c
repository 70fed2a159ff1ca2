#include "kernel/events/event_terms.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/events/generic_events.h"

#define MODIFIERS "ukhGHIpPSDWe"
enum common_term {
	TERM_CONFIG,
	TERM_CONFIG1,
	TERM_CONFIG2,
	TERM_PERIOD,
	TERM_FREQ,
	TERM_TIME,
	TERM_STACK_SIZE,
	TERM_MAX_STACK,
	TERM_INHERIT,
	TERM_NO_INHERIT,
	TERM_OVERWRITE,
	TERM_NO_OVERWRITE,
	TERM_NAME, // This and those after it take text.
	TERM_CALL_GRAPH,
	TERM_BRANCH_TYPE,
	TERM_COUNT,
};

static const struct {
	const char *name;
	uint64_t most;
} common_terms[TERM_COUNT] = {
	[TERM_CONFIG] = { "config", UINT64_MAX },
	[TERM_CONFIG1] = { "config1", UINT64_MAX },
	[TERM_CONFIG2] = { "config2", UINT64_MAX },
	[TERM_PERIOD] = { "period", INT64_MAX },
	[TERM_FREQ] = { "freq", INT32_MAX },
	[TERM_TIME] = { "time", 1 },
	[TERM_STACK_SIZE] = { "stack-size", UINT16_MAX },
	[TERM_MAX_STACK] = { "max-stack", UINT16_MAX },
	[TERM_INHERIT] = { "inherit", 1 },
	[TERM_NO_INHERIT] = { "no-inherit", 1 },
	[TERM_OVERWRITE] = { "overwrite", 1 },
	[TERM_NO_OVERWRITE] = { "no-overwrite", 1 },
	[TERM_NAME] = { "name" },
	[TERM_CALL_GRAPH] = { "call-graph" },
	[TERM_BRANCH_TYPE] = { "branch_type" },
};

struct error *branch_filter_parse(const char *text, uint64_t *mask)
{
	// By bit number.
	static const char *const names[] = {
		"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",
	};
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(text, ',', &words);
	*mask = 0;
	vector_for_each(word, &words) {
		size_t bit = 0;
		while (bit < ARRAY_SIZE(names) && strcasecmp(names[bit], *word) != 0)
			bit++;
		if (bit == ARRAY_SIZE(names))
			return error_hint(error_create(0, "'%s' is not a kind of branch", *word),
					  "try any, any_call, any_ret, ind_call, cond, u or k");
		*mask |= UINT64_C(1) << bit;
	}
	if (!(*mask & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*mask |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

static struct error *set_text_term(struct event *event, enum common_term term, const char *value)
{
	if (!value)
		return error_create(0, "it needs a value");
	if (term == TERM_NAME) {
		event_rename(event, string_copy(value));
		event->chosen |= CHOSE_NAME;
		return NULL;
	}
	if (term == TERM_CALL_GRAPH) {
		if (!text_equal(value, "fp") && !text_equal(value, "dwarf") &&
		    !text_equal(value, "lbr") && !text_equal(value, "no"))
			return error_hint(error_create(0, "'%s' is not a method", value),
					  "give fp, dwarf, lbr or no");
		free(event->call_graph);
		event->call_graph = string_copy(value);
		return NULL;
	}
	uint64_t mask = 0;
	struct error *err = text_equal(value, "no") ? NULL : branch_filter_parse(value, &mask);
	event->attr.branch_sample_type = mask;
	event->chosen |= CHOSE_BRANCHES;
	return err;
}

static void set_number_term(struct event *event, enum common_term term, uint64_t value)
{
	struct perf_event_attr *attr = &event->attr;
	switch (term) {
	case TERM_CONFIG:
		attr->config = value;
		break;
	case TERM_CONFIG1:
		attr->config1 = value;
		break;
	case TERM_CONFIG2:
		attr->config2 = value;
		break;
	case TERM_PERIOD:
	case TERM_FREQ:
		attr->sample_period = value;
		attr->freq = term == TERM_FREQ;
		event->chosen |= CHOSE_RATE;
		break;
	case TERM_TIME:
		attr->sample_type = value ? PERF_SAMPLE_TIME : 0;
		event->chosen |= CHOSE_TIME;
		break;
	case TERM_STACK_SIZE:
		event->stack_size = value;
		break;
	case TERM_MAX_STACK:
		attr->sample_max_stack = value;
		break;
	case TERM_INHERIT:
	case TERM_NO_INHERIT:
		attr->inherit = value == (term == TERM_INHERIT);
		event->chosen |= CHOSE_INHERIT;
		break;
	default:
		attr->write_backward = value == (term == TERM_OVERWRITE);
		event->chosen |= CHOSE_OVERWRITE;
	}
}

static struct error *term_number(const struct term *term, uint64_t *value)
{
	*value = 1;
	return term->value ? parse_u64(term->value, value) : NULL;
}

static struct error *set_common_term(struct event *event, enum common_term which,
				     const struct term *term)
{
	if (which >= TERM_NAME)
		return set_text_term(event, which, term->value);
	uint64_t value;
	struct error *err = term_number(term, &value);
	if (err)
		return err;
	if (value > common_terms[which].most)
		return error_hint(error_create(0, "%s is too large", term->value),
				  "the most is %" PRIu64, common_terms[which].most);
	set_number_term(event, which, value);
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const struct term *term)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	SCOPED(buffer_deinit) struct buffer valid = { 0 };
	if (pmu)
		pmu_list_fields(pmu, &names);
	vector_for_each(name, &names)
		buffer_printf(&valid, "%s, ", *name);
	if (pmu && !term->value)
		pmu_list_aliases(pmu, &names);
	struct spelling spelling = { .word = term->name };
	vector_for_each(name, &names)
		spelling_offer(&spelling, *name);
	for (size_t i = 0; i < TERM_COUNT; i++)
		spelling_offer(&spelling, common_terms[i].name);
	struct error *err = error_create(0, "unknown term '%s'", term->name);
	if (spelling.best)
		return error_hint(err, "did you mean '%s'?", spelling.best);
	return error_hint(err, "it takes %sconfig, name, period, freq and call-graph, among others",
			  buffer_text(&valid));
}

static struct error *apply_term(struct event *event, const struct pmu *pmu, const struct term *term)
{
	for (enum common_term which = 0; which < TERM_COUNT; which++)
		if (text_equal(common_terms[which].name, term->name))
			return error_wrap(set_common_term(event, which, term), "term '%s'",
					  term->name);
	struct pmu_field field;
	if (!pmu || !pmu_find_field(pmu, term->name, &field))
		return unknown_term(pmu, term);
	uint64_t value;
	struct error *err = term_number(term, &value);
	if (!err)
		err = pmu_field_set(&field, value, &event->attr);
	return error_wrap(err, "term '%s'", term->name);
}

static bool has_term(const term_vector *terms, const char *name)
{
	vector_for_each(term, terms)
		if (text_equal(term->name, name))
			return true;
	return false;
}

// An alias may leave a value to the user, by "?".
static struct error *apply_alias(struct event *event, const struct pmu *pmu, const char *text,
				 const term_vector *given)
{
	SCOPED(terms_deinit) term_vector terms = { 0 };
	struct error *err = terms_parse(text, &terms);
	vector_for_each(term, &terms) {
		if (err)
			break;
		if (!term->value || !text_equal(term->value, "?"))
			err = apply_term(event, pmu, term);
		else if (!has_term(given, term->name))
			err = error_hint(error_create(0, "term '%s' is required", term->name),
					 "add %s=VALUE between the slashes", term->name);
	}
	return err;
}

// "cpu_core/cycles/" and "cpu/r1a8/".
static bool apply_generic(struct event *event, const struct pmu *pmu, const char *name)
{
	struct generic_event generic;
	if (!generic_event_find(name, &generic))
		return false;
	if (generic.type == PERF_TYPE_RAW) {
		event->attr.config = generic.config;
		return true;
	}
	if (!pmu->is_core || generic.type == PERF_TYPE_SOFTWARE)
		return false;
	event->attr.type = generic.type;
	event->attr.config = generic.config;
	if (pmu->is_hybrid)
		event->attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return true;
}

// The name of a whole event that a term may hold: "mem-loads", or "event=mem-loads". Or NULL.
static const char *name_in_term(const struct pmu *pmu, const struct term *term)
{
	struct pmu_field field;
	if (term->value)
		return text_equal(term->name, "event") ? term->value : NULL;
	return pmu_find_field(pmu, term->name, &field) ? NULL : term->name;
}

static struct error *apply_name(struct event *event, const struct pmu *pmu, const char *name,
				const term_vector *given, bool *found)
{
	// On a hybrid machine every generic name comes this way, and must stay generic for `stat`
	// to relate it.
	*found = pmu->is_hybrid && apply_generic(event, pmu, name);
	SCOPED(memory_release) char *alias = *found ? NULL : pmu_read_alias(pmu, name, event);
	*found = *found || alias || apply_generic(event, pmu, name);
	return alias ? apply_alias(event, pmu, alias, given) : NULL;
}

struct error *event_apply_terms(struct event *event, const struct pmu *pmu,
				const term_vector *terms)
{
	const struct term *naming = NULL;
	struct error *err = NULL;
	vector_for_each(term, terms) {
		const char *name = pmu && !naming ? name_in_term(pmu, term) : NULL;
		bool found = false;
		if (name)
			err = apply_name(event, pmu, name, terms, &found);
		if (found)
			naming = term;
	}
	vector_for_each(term, terms)
		if (!err && term != naming)
			err = apply_term(event, pmu, term);
	return err;
}

bool text_is_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

// The first of :u, :k and :h excludes all three, and each then lets its own back in.
static void include_privilege(struct event *event, char letter)
{
	struct perf_event_attr *attr = &event->attr;
	if (!(event->chosen & CHOSE_PRIVILEGE))
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
	event->chosen |= CHOSE_PRIVILEGE;
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
}

static void include_side(struct event *event, char letter)
{
	if (!(event->chosen & CHOSE_SIDE))
		event->attr.exclude_guest = event->attr.exclude_host = 1;
	event->chosen |= CHOSE_SIDE;
	event->attr.exclude_guest &= letter != 'G';
	event->attr.exclude_host &= letter != 'H';
}

struct error *event_apply_modifiers(struct event *event, const char *modifiers, bool on_top)
{
	if (!text_is_modifiers(modifiers))
		return error_hint(error_create(0, "unknown modifier '%.1s'",
					       modifiers + strspn(modifiers, MODIFIERS)),
				  "modifiers are among the letters " MODIFIERS);
	struct perf_event_attr *attr = &event->attr;
	// As in perf, modifiers let guests in, except for the two that say nothing about them.
	if (!(event->chosen & CHOSE_SIDE))
		attr->exclude_guest = (on_top && attr->exclude_guest) || strpbrk(modifiers, "up");
	unsigned precision = event->most_precise ? 0 : attr->precise_ip;
	for (const char *letter = modifiers; *letter; letter++) {
		if (strchr("ukh", *letter))
			include_privilege(event, *letter);
		if (strchr("GH", *letter))
			include_side(event, *letter);
		precision += *letter == 'p';
		attr->exclude_idle |= *letter == 'I';
		attr->pinned |= *letter == 'D';
		attr->exclusive |= *letter == 'e';
		event->most_precise |= *letter == 'P';
		event->sample_read |= *letter == 'S';
		event->weak_group |= *letter == 'W';
	}
	if (precision > MAX_PRECISION)
		return error_hint(error_create(0, "too many of the modifier 'p'"),
				  "the most precise is :ppp");
	attr->precise_ip = event->most_precise ? MAX_PRECISION : precision;
	return NULL;
}
