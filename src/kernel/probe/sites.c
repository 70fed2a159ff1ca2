#include "kernel/probe/sites.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "binary/code/disassembler.h"

void sites_deinit(site_vector *sites)
{
	vector_for_each(site, sites)
		free(site->function);
	vector_deinit(sites);
}

static struct error *needs_debug_information(const struct image *image)
{
	return error_hint(error_create(0, "%s has no debug information", image_name(image)), "%s",
			  image->path	? "build it with -g, or install its debug package" :
			  image->module ? "that of modules is not read; probe a function" :
					  "install the kernel's debug package, or give -k VMLINUX");
}

static struct error *unknown_function(const struct image *image, const struct probe_spec *spec)
{
	struct spelling spelling = { .word = spec->function };
	vector_for_each(symbol, &image->symbols)
		if (image_offers(image, symbol))
			spelling_offer(&spelling, symbol->name);
	struct error *err =
		error_create(0, "%s has no function '%s'%s%s", image_name(image), spec->function,
			     spec->file ? " in " : "", spec->file ? spec->file : "");
	if (spelling.best && spelling.distance)
		return error_hint(err, "did you mean '%s'?", spelling.best);
	return error_hint(err, "-F lists those it has%s",
			  image->dwarf ? "" : "; inlined ones need debug information");
}

// The compiler moves a function's rare or later part out under such a name. It is not an entry.
static bool is_fragment(const char *symbol)
{
	return strstr(symbol, ".cold") || strstr(symbol, ".part.");
}

static void find_instances(const struct image *image, const struct probe_spec *spec,
			   instance_vector *out)
{
	SCOPED(vector_release) instance_vector all = { 0 };
	instances_find(image, spec->function, &all);
	// Debug information does not qualify names; the symbols do.
	vector_for_each(symbol, &image->symbols) {
		if (!symbol->is_function || !strstr(spec->function, "::"))
			continue;
		SCOPED(memory_release) char *name = image_symbol_name(symbol);
		if (fnmatch(spec->function, name, 0) == 0)
			instances_find(image, symbol->name, &all);
	}
	vector_for_each(instance, &all)
		if (!spec->file || source_path_matches(instance->file, spec->file))
			vector_push(out, *instance);
}

static void add_instance_site(site_vector *sites, const struct instance *instance, uint64_t vaddr)
{
	vector_push(sites, (struct probe_site){ .vaddr = vaddr,
						.function = string_copy(instance->name),
						.has_instance = true,
						.instance = *instance });
}

static bool has_entry(const site_vector *sites, uint64_t vaddr)
{
	vector_for_each(site, sites)
		if (site->vaddr == vaddr && !site->instance.is_inlined)
			return true;
	return false;
}

static void add_symbol_sites(const struct image *image, const char *glob, site_vector *sites)
{
	vector_for_each(symbol, &image->symbols) {
		if (!image_offers(image, symbol))
			continue;
		SCOPED(memory_release) char *name = image_symbol_name(symbol);
		bool matches = fnmatch(glob, name, 0) == 0 || text_equal(glob, symbol->name);
		bool is_clone = strchr(name, '.') && !is_fragment(name) && !matches;
		if (is_clone) { // "parse.isra.0"
			*strchr(name, '.') = '\0';
			matches = fnmatch(glob, name, 0) == 0;
		}
		if (!matches || (is_fragment(name) && !text_equal(glob, name)) ||
		    !image_has_code_at(image, symbol->vaddr) || has_entry(sites, symbol->vaddr))
			continue;
		if (symbol->is_indirect)
			notes_add(image->notes,
				  "%s only chooses the function that does its work, once; "
				  "-F '*%s*' may list those",
				  name, name);
		struct probe_site site = { symbol->vaddr, TAKE(name),
					   .is_entry = !strchr(symbol->name, '.') };
		site.has_instance = instance_at(image, symbol->vaddr, &site.instance);
		vector_push(sites, site);
	}
}

static struct error *add_entries(const struct image *image, const struct probe_spec *spec,
				 struct site_settings settings, site_vector *sites)
{
	SCOPED(vector_release) instance_vector instances = { 0 };
	find_instances(image, spec, &instances);
	bool skips_inlined = settings.no_inlines || spec->is_return || spec->offset;
	size_t skipped = 0;
	vector_for_each(instance, &instances) {
		const struct image_symbol *symbol = image_function_at(image, instance->entry_vaddr);
		if (instance->is_inlined && skips_inlined)
			skipped++;
		else if (instance->is_inlined || !symbol || !is_fragment(symbol->name))
			add_instance_site(sites, instance, instance->entry_vaddr);
	}
	if (!spec->file)
		add_symbol_sites(image, spec->function, sites);
	if (!sites->count && skipped)
		return error_hint(error_create(0, "'%s' is always inlined", spec->function),
				  "so it has no return and no offsets; probe its name or a line");
	if (skipped && !settings.no_inlines)
		notes_add(image->notes, "%zu inlined copies of %s are not probed", skipped,
			  spec->function);
	return sites->count ? NULL : unknown_function(image, spec);
}

// A breakpoint inside an instruction corrupts every process that runs the file. The kernel checks
// that for its own code only.
static struct error *check_instruction_start(const struct image *image, uint64_t vaddr)
{
	enum { LONGEST_INSTRUCTION = 16 };
	const struct image_symbol *function = image_function_at(image, vaddr);
	uint64_t start;
	if (!image->path || !function || !image_file_offset(image, function->vaddr, &start))
		return NULL;
	size_t wanted = vaddr - function->vaddr, at = 0, before = 0;
	SCOPED(buffer_deinit) struct buffer code = { 0 };
	SCOPED(disassembler_release) struct disassembler *disassembler = NULL;
	struct error *err =
		binary_read_code(image->binary, start, wanted + LONGEST_INSTRUCTION, &code);
	if (err || (err = disassembler_create(binary_arch(image->binary), false, &disassembler)))
		return err;
	while (at < MIN(wanted, code.size)) {
		struct instruction instruction;
		disassembler_decode(disassembler, code.bytes + at, code.size - at,
				    function->vaddr + at, &instruction);
		before = at;
		at += instruction.size;
	}
	if (at == wanted)
		return NULL;
	return error_hint(
		error_create(0, "%s+%zu is inside an instruction", function->name, wanted),
		"the nearest start at +%zu and +%zu", before, at);
}

static struct error *move_by_offset(const struct image *image, uint64_t offset,
				    struct probe_site *site)
{
	const struct image_symbol *function = image_function_at(image, site->vaddr);
	site->vaddr += offset;
	site->is_entry = false;
	if (!function)
		return error_hint(error_create(0, "%s has no symbol to count from", site->function),
				  "probe one of its lines; -L lists them");
	if (image_function_at(image, site->vaddr) != function ||
	    !image_has_code_at(image, site->vaddr))
		return error_hint(
			error_create(0, "%s ends before offset %" PRIu64, site->function, offset),
			"'dwell annotate' shows its instructions");
	return check_instruction_start(image, site->vaddr);
}

static struct error *add_address(const struct image *image, uint64_t vaddr, site_vector *sites)
{
	if (!image_has_code_at(image, vaddr))
		return error_hint(
			error_create(0, "%s has no code at %#" PRIx64, image_name(image), vaddr),
			"give an address as objdump shows it");
	struct probe_site site = { vaddr, string_printf("abs_%" PRIx64, vaddr) };
	site.has_instance = instance_at(image, vaddr, &site.instance);
	vector_push(sites, site);
	return check_instruction_start(image, vaddr);
}

static char *without_blanks(const char *text)
{
	struct buffer out = { 0 };
	for (; *text; text++)
		if (!isspace((unsigned char)*text))
			buffer_put_u8(&out, *text);
	return buffer_text(&out);
}

static struct error *read_source(const struct image *image, const struct instance *instance,
				 const struct source_text **text)
{
	SCOPED(memory_release) char *path = instance_source_path(instance);
	*text = source_files_get(image->sources, image->binary, path);
	if (!*text)
		return error_hint(error_create(0, "cannot read the source file %s", path),
				  "say where the source is with -s");
	if ((*text)->newer_than_binary)
		notes_add(image->notes, "%s is newer than the build, so lines may have moved",
			  path);
	return NULL;
}

static bool have_same_source(const struct instance *a, const struct instance *b)
{
	return a->line == b->line && a->file && b->file && text_equal(a->file, b->file) &&
	       text_equal(a->name, b->name);
}

// The line sites of a function, from `first` to `last` lines after its start; without a function,
// those of a file.
static struct error *find_lines(const struct image *image, const struct probe_spec *spec,
				uint32_t first, uint32_t last, line_site_vector *out)
{
	if (!image->dwarf)
		return needs_debug_information(image);
	if (!spec->function) {
		line_sites_find(image, spec->file, first, last, out);
		return NULL;
	}
	SCOPED(vector_release) instance_vector instances = { 0 };
	find_instances(image, spec, &instances);
	vector_for_each(function, &instances) {
		bool is_new = function->file;
		for (const struct instance *other = instances.items; is_new && other < function;
		     other++)
			is_new = !have_same_source(other, function);
		SCOPED(vector_release) line_site_vector found = { 0 };
		if (is_new)
			line_sites_find(image, function->file, function->line + first,
					MAX(function->line + last, last), &found);
		vector_for_each(site, &found)
			if (have_same_source(&site->instance, function))
				vector_push(out, *site);
	}
	return instances.count ? NULL : unknown_function(image, spec);
}

static struct error *add_lines(const struct image *image, const struct probe_spec *spec,
			       struct site_settings settings, site_vector *sites)
{
	SCOPED(vector_release) line_site_vector lines = { 0 };
	struct error *err = find_lines(image, spec, spec->line,
				       spec->pattern ? UINT32_MAX : spec->line, &lines);
	vector_for_each(line, &lines) {
		const struct source_text *text = NULL;
		if (spec->pattern && (err = read_source(image, &line->instance, &text)))
			return err;
		const char *source = source_text_line(text, line->line);
		SCOPED(memory_release) char *code = without_blanks(source ? source : "");
		if ((!spec->pattern || fnmatch(spec->pattern, code, 0) == 0) &&
		    !(settings.no_inlines && line->instance.is_inlined))
			add_instance_site(sites, &line->instance, line->vaddr);
	}
	if (err || sites->count)
		return err;
	return error_hint(error_create(0, "%s has no code for '%s'", image_name(image), spec->text),
			  "-L %s numbers the lines that take a probe",
			  spec->function ? spec->function : spec->file);
}

static int compare_sites(const void *left, const void *right)
{
	const struct probe_site *a = left, *b = right;
	return a->vaddr != b->vaddr ? COMPARE(a->vaddr, b->vaddr) :
				      strcmp(a->function, b->function);
}

struct error *sites_find(const struct image *image, const struct probe_spec *spec,
			 struct site_settings settings, site_vector *sites)
{
	SCOPED(sites_deinit) site_vector found = { 0 };
	struct error *err;
	if (!spec->function && !spec->file)
		err = add_address(image, spec->offset, &found);
	else if (spec->line || spec->pattern || !spec->function)
		err = add_lines(image, spec, settings, &found);
	else if (spec->file && !image->dwarf)
		err = needs_debug_information(image);
	else
		err = add_entries(image, spec, settings, &found);
	vector_for_each(site, &found) {
		if (spec->function && spec->offset)
			err = error_first(err, move_by_offset(image, spec->offset, site));
		else if (settings.for_variables && site->has_instance &&
			 site->vaddr == site->instance.entry_vaddr)
			site->vaddr = instance_body_vaddr(&site->instance);
	}
	vector_sort(&found, compare_sites);
	vector_for_each(site, &found) {
		if (sites->count && compare_sites(site, vector_last(sites)) == 0)
			continue;
		vector_push(sites, *site);
		site->function = NULL;
	}
	return err;
}

char *site_describe(const struct image *image, uint64_t vaddr)
{
	struct instance instance;
	if (instance_at(image, vaddr, &instance) && instance.file) {
		bool is_start;
		uint32_t line = instance_line_at(&instance, vaddr, &is_start);
		const char *file = text_basename(instance.file);
		if (vaddr == instance.entry_vaddr)
			return string_printf("%s@%s", instance.name, file);
		if (is_start)
			return string_printf("%s:%u@%s", instance.name, line - instance.line, file);
	}
	const struct image_symbol *function = image_function_at(image, vaddr);
	if (!function)
		return NULL;
	SCOPED(memory_release) char *name = image_symbol_name(function);
	return vaddr == function->vaddr ?
		       TAKE(name) :
		       string_printf("%s+%" PRIu64, name, vaddr - function->vaddr);
}

struct error *source_listing_init(struct source_listing *listing, const struct image *image,
				  const struct line_range *range)
{
	const struct probe_spec *spec = &range->start;
	SCOPED(vector_release) line_site_vector lines = { 0 };
	struct error *err = find_lines(image, spec, 0, UINT32_MAX, &lines);
	if (err)
		return err;
	if (!lines.count)
		return error_hint(error_create(0, "%s has no code from '%s'", image_name(image),
					       spec->function ? spec->function : spec->file),
				  "name a function, or a source file that it was built from");
	const struct instance *shown = &lines.items[0].instance;
	vector_for_each(site, &lines)
		if (spec->function ? have_same_source(&site->instance, shown) :
				     text_equal(site->instance.file, shown->file))
			vector_push(&listing->probed_lines, site->line);
	listing->path = instance_source_path(shown);
	listing->function = spec->function ? shown->name : NULL;
	listing->origin = spec->function ? shown->line : 0;
	listing->first = MAX(listing->origin + spec->line, 1);
	err = read_source(image, shown, &listing->text);
	if (err)
		return err;
	uint32_t end = listing->text->lines.count;
	if (spec->function && range->last == UINT32_MAX)
		end = MIN(end, *vector_last(&listing->probed_lines) + 1);
	listing->last = MIN((uint64_t)listing->origin + range->last, end);
	return NULL;
}

void source_listing_deinit(struct source_listing *listing)
{
	free(listing->path);
	free(listing->probed_lines.items);
}
