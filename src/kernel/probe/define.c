#include "kernel/probe/define.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "kernel/probe/dwarf_variables.h"
#include "kernel/probe/markers.h"

struct definer {
	const struct image *image;
	const struct probe_spec *spec;
	struct kernel_types types;
	probe_vector probes; // With the names that they ask for.
	// For each argument: at how many sites it was optimized away.
	size_t absences[MAX_PROBE_ARGUMENTS];
};

static void definer_deinit(struct definer *definer)
{
	kernel_types_deinit(&definer->types);
	probes_deinit(&definer->probes);
}

static bool needs_variables(const struct probe_spec *spec)
{
	vector_for_each(argument, &spec->arguments)
		if (argument->variable)
			return true;
	return false;
}

static struct error *put_all_variables(struct buffer *out, const variable_vector *variables,
				       bool with_locals)
{
	struct error *err = NULL;
	vector_for_each(variable, variables) {
		SCOPED(memory_release) char *label = string_printf(" %s=", variable->name);
		bool is_wanted = variable->scope == SCOPE_PARAMETER ||
				 (with_locals && variable->scope == SCOPE_LOCAL);
		if (err || !is_wanted || !variable_is_readable(variable) ||
		    strstr(buffer_text(out), label))
			continue;
		buffer_put_u8(out, ' ');
		err = variable_put_argument(out, variable, &(struct probe_argument){ 0 });
	}
	return err;
}

static struct error *put_argument(struct definer *definer, struct buffer *out,
				  const variable_vector *variables,
				  const struct probe_argument *argument)
{
	if (!argument->variable) {
		buffer_printf(out, " %s%s%s", argument->name ? argument->name : "",
			      argument->name ? "=" : "", argument->text);
		return NULL;
	}
	if (*argument->variable == '$')
		return put_all_variables(out, variables, text_equal(argument->variable, "$vars"));
	const struct variable *found = NULL;
	struct spelling spelling = { .word = argument->variable };
	vector_for_each(variable, variables) {
		spelling_offer(&spelling, variable->name);
		if (text_equal(variable->name, argument->variable))
			found = variable;
	}
	if (!found) {
		struct error *err = error_create(0, "there is no such variable");
		return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
				       error_hint(err, "-V %s lists them", definer->spec->text);
	}
	if (found->fetch.kind == FETCH_NONE) {
		definer->absences[argument - definer->spec->arguments.items]++;
		return NULL;
	}
	buffer_put_u8(out, ' ');
	return variable_put_argument(out, found, argument);
}

static char *default_group(const struct image *image)
{
	if (!image->path)
		return string_copy("probe");
	const char *file = text_basename(image->path);
	int length = 0;
	while (length < MAX_PROBE_NAME - 6 &&
	       (isalnum((unsigned char)file[length]) || file[length] == '_'))
		length++;
	return string_printf("probe_%.*s", length, file);
}

static char *default_name(const struct probe_spec *spec, const struct probe_site *site)
{
	SCOPED(memory_release)
	char *name = spec->event ? string_copy(spec->event) : probe_name_from(site->function);
	if (spec->is_return && !text_ends_with(name, "__return"))
		return string_printf("%s__return", name);
	if (spec->line && spec->function && !spec->event)
		return string_printf("%s_L%u", name, spec->line);
	return TAKE(name);
}

static char *place_in(const struct image *image, const char *place)
{
	const char *home = image->path ? image->path : image->module;
	return home ? string_printf("%s in %s", place, home) : string_copy(place);
}

struct error *variables_find(struct kernel_types *types, const struct image *image,
			     const struct probe_site *site, variable_vector *out)
{
	if (site->has_instance) {
		dwarf_variables_find(image, site, out);
		return NULL;
	}
	if (!image->path)
		return btf_variables_find(types, image, site, out);
	return error_hint(
		error_create(0, "%s has no debug information for %s", image->path, site->function),
		"build it with -g, install its debug package, or name a register such as %s",
		image->arch == ARCH_X86_64 ? "%di" : "%x0");
}

static struct error *add_site(struct definer *definer, const struct probe_site *site)
{
	const struct probe_spec *spec = definer->spec;
	const struct image *image = definer->image;
	SCOPED(vector_release) variable_vector variables = { 0 };
	SCOPED(buffer_deinit) struct buffer arguments = { 0 };
	struct probe_site firing = *site;
	firing.is_return = spec->is_return;
	struct error *err = needs_variables(spec) ?
				    variables_find(&definer->types, image, &firing, &variables) :
				    NULL;
	vector_for_each(argument, &spec->arguments)
		if (!err)
			err = error_wrap(put_argument(definer, &arguments, &variables, argument),
					 "'%s' in %s", argument->text, site->function);
	if (err)
		return err;
	bool is_glob = spec->function && strpbrk(spec->function, "*?[");
	vector_push(&definer->probes,
		    (struct probe){
			    .is_user = image->path,
			    .is_return = spec->is_return,
			    .group = spec->group ? string_copy(spec->group) : default_group(image),
			    .name = default_name(spec, site),
			    .location = image_location(image, site->vaddr),
			    .arguments = string_copy(buffer_text(&arguments) + !!arguments.size),
			    .place = place_in(image, is_glob ? site->function : spec->text),
		    });
	return NULL;
}

static struct error *report_absences(const struct definer *definer, size_t sites)
{
	for (size_t i = 0; i < definer->spec->arguments.count; i++) {
		const char *name = definer->spec->arguments.items[i].variable;
		if (definer->absences[i] == sites)
			return error_hint(error_create(0, "'%s' is optimized away at %s", name,
						       definer->spec->text),
					  "try another line; -V lists what can be read at one");
		if (definer->absences[i])
			notes_add(
				definer->image->notes,
				"'%s' is optimized away at %zu of %zu sites, which get an event of their own",
				name, definer->absences[i], sites);
	}
	return NULL;
}

static struct error *add_sites(struct definer *definer, const struct define_settings *settings)
{
	const struct probe_spec *spec = definer->spec;
	if (spec->is_return && needs_variables(spec))
		return error_hint(error_create(0, "variables are gone when %s returns", spec->text),
				  "fetch $retval there, and variables with a second probe");
	SCOPED(sites_deinit) site_vector sites = { 0 };
	struct site_settings wanted = { settings->no_inlines, needs_variables(spec) };
	struct error *err = sites_find(definer->image, spec, wanted, &sites);
	if (!err && sites.count > (size_t)settings->max_sites)
		return error_hint(error_create(0, "'%s' has %zu sites", spec->text, sites.count),
				  "to probe them all, add --max-probes %zu", sites.count);
	vector_for_each(site, &sites)
		err = err ? err : add_site(definer, site);
	return err ? err : report_absences(definer, sites.count);
}

static void add_marker(struct definer *definer, const struct marker *marker, const char *full_name)
{
	const struct probe_spec *spec = definer->spec;
	const struct image *image = definer->image;
	SCOPED(buffer_deinit) struct buffer arguments = { 0 };
	if (marker_put_arguments(&arguments, image->arch, marker->operands))
		notes_add(image->notes, "the kernel cannot fetch every argument of %s", full_name);
	SCOPED(memory_release) char *location = image_location(image, marker->vaddr);
	SCOPED(memory_release) char *place = string_printf("%%%s", marker->name);
	uint64_t semaphore;
	bool has_semaphore = marker->semaphore_vaddr &&
			     image_file_offset(image, marker->semaphore_vaddr, &semaphore);
	vector_push(&definer->probes,
		    (struct probe){
			    .is_user = true,
			    .group = string_copy(spec->group ? spec->group : marker->group),
			    .name = string_copy(spec->event ? spec->event : marker->name),
			    .location = has_semaphore ? string_printf("%s(%#" PRIx64 ")", location,
								      semaphore) :
							TAKE(location),
			    .arguments = string_copy(buffer_text(&arguments) + !!arguments.size),
			    .place = place_in(image, place),
		    });
}

static struct error *add_markers(struct definer *definer)
{
	const char *glob = definer->spec->function;
	if (!definer->image->path || definer->spec->arguments.count)
		return error_hint(error_create(0, "cannot probe the marker '%s' like that", glob),
				  "name its file with -x, and no arguments: it brings its own");
	SCOPED(markers_deinit) marker_vector markers = { 0 };
	markers_read(definer->image, &markers);
	vector_for_each(marker, &markers) {
		SCOPED(memory_release)
		char *full_name = string_printf("%s:%s", marker->group, marker->name);
		if (fnmatch(glob, full_name, 0) == 0 || fnmatch(glob, marker->name, 0) == 0 ||
		    fnmatch(glob, full_name + strlen("sdt_"), 0) == 0)
			add_marker(definer, marker, full_name);
	}
	if (definer->probes.count)
		return NULL;
	return error_hint(error_create(0, "%s has no marker '%s'", definer->image->path, glob),
			  "-F 'sdt_*' lists those it has");
}

// "a=%di:s32 b=%si:u8" gives "a:s32 b:u8". Only sites that agree on this can share an event.
static char *signature(const char *arguments)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(arguments, ' ', &words);
	struct buffer out = { 0 };
	vector_for_each(word, &words) {
		const char *type = strrchr(*word, ':');
		buffer_printf(&out, "%.*s%s ", (int)strcspn(*word, "="), *word, type ? type : "");
	}
	return buffer_text(&out);
}

static bool can_share(const struct probe *a, const struct probe *b)
{
	SCOPED(memory_release) char *first = signature(a->arguments);
	SCOPED(memory_release) char *second = signature(b->arguments);
	return probe_same_event(a, b) && text_equal(first, second);
}

static bool has_event(const probe_vector *probes, const struct probe *wanted)
{
	vector_for_each(probe, probes)
		if (probe_same_event(probe, wanted))
			return true;
	return false;
}

// Moves the probe at `first`, and the later ones that can share its event, to `out` under a free
// name.
static void publish(probe_vector *probes, size_t first, const probe_vector *existing,
		    probe_vector *out)
{
	struct probe asked = probes->items[first], named = asked;
	SCOPED(memory_release) char *name = named.name = string_copy(asked.name);
	for (int number = 1; has_event(existing, &named) || has_event(out, &named); number++) {
		free(name);
		name = named.name = string_printf("%s_%d", asked.name, number);
	}
	size_t start = out->count;
	for (struct probe *probe = &probes->items[first]; probe < probes->items + probes->count;
	     probe++) {
		if (!probe->name || !can_share(&asked, probe))
			continue;
		// Two names may stand for one function, and the kernel refuses a site twice.
		if (out->count > start && text_equal(vector_last(out)->location, probe->location)) {
			free(TAKE(probe->name));
			continue;
		}
		vector_push(out, *probe);
		*probe = (struct probe){ 0 };
	}
	for (struct probe *probe = &out->items[start]; probe < out->items + out->count; probe++) {
		free(probe->name);
		probe->name = string_copy(name);
	}
}

struct error *probes_define(const struct image *image, const struct probe_spec *spec,
			    const struct define_settings *settings, const probe_vector *existing,
			    probe_vector *out)
{
	SCOPED(definer_deinit) struct definer definer = { image, spec };
	struct error *err = spec->is_marker ? add_markers(&definer) : add_sites(&definer, settings);
	if (err)
		return err;
	vector_for_each(probe, &definer.probes)
		if (!settings->force && (has_event(existing, probe) || has_event(out, probe)))
			return error_hint(error_create(0, "the probe %s:%s already exists",
						       probe->group, probe->name),
					  "remove it with -d, name this one with NAME=, or add -f");
	for (size_t i = 0; i < definer.probes.count; i++)
		if (definer.probes.items[i].name)
			publish(&definer.probes, i, existing, out);
	return NULL;
}

static char *describe(const struct image *image, const struct probe *probe)
{
	uint64_t vaddr;
	SCOPED(memory_release)
	char *site = image && image_locate(image, probe->location, &vaddr) ?
			     site_describe(image, vaddr) :
			     NULL;
	const char *colon = strrchr(probe->location, ':');
	struct buffer place = { 0 };
	const char *where = site ? site : colon ? colon + 1 : probe->location;
	int length = (int)strcspn(where, "@");
	buffer_printf(&place, "%.*s%s%s", length, where, probe->is_return ? "%return" : "",
		      where + length);
	if (colon)
		buffer_printf(&place, " in %.*s", (int)(colon - probe->location), probe->location);
	return buffer_text(&place);
}

void probes_describe(probe_vector *probes, const struct image_settings *settings)
{
	vector_for_each(first, probes) {
		if (first->place)
			continue;
		// The path, with its colon, is the start of every location in the same file.
		const char *colon = first->is_user ? strrchr(first->location, ':') : NULL;
		size_t length = colon ? colon - first->location : 0;
		SCOPED(memory_release)
		char *path = colon ? string_copy_n(first->location, length) : NULL;
		struct image_settings own = { path, .vmlinux = settings->vmlinux,
					      .symfs = settings->symfs };
		SCOPED(image_release) struct image *image = NULL;
		error_destroy(image_create(&own, NULL, &image)); // Then the location has to do.
		vector_for_each(probe, probes)
			if (!probe->place && probe->is_user == first->is_user &&
			    (!colon || strncmp(probe->location, first->location, length + 1) == 0))
				probe->place = describe(image, probe);
	}
}
