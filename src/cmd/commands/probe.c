#include "base/text.h"
#include "cmd/command.h"
#include "kernel/probe/define.h"
#include "view/probe_text.h"

// A probe's text, with the -x or -m that came before it.
struct request {
	const char *text;
	const char *path, *module;
};
typedef VECTOR(struct request) request_vector;

struct probe_args {
	struct image_settings image;
	struct define_settings define;
	request_vector additions;
	string_vector removals;
	bool definitions_only; // -D
	const char *list, *functions, *lines, *filter;
	string_vector variables;
	bool dry_run, with_globals, demangle, quiet;
	int verbosity;
};

#define ARG(field) offsetof(struct probe_args, field)
#define USUAL_FUNCTIONS "!_*"

static struct error *parse_addition(void *field, const char *value)
{
	struct probe_args *args = field;
	vector_push(&args->additions,
		    (struct request){ value, args->image.path, args->image.module });
	return NULL;
}

static struct error *parse_definition(void *field, const char *value)
{
	((struct probe_args *)field)->definitions_only = true;
	return parse_addition(field, value);
}

static const struct option_spec options[] = {
	{ 'a', "add", ARG_CUSTOM, 0, "Add this probe", "PROBE", .parse = parse_addition },
	{ 'D', "definition", ARG_CUSTOM, 0, "Print what the kernel would be told for this probe",
	  "PROBE", .parse = parse_definition },
	{ 'd', "del", ARG_WORDS, ARG(removals), "Remove the probes that match", "[GROUP:]EVENT" },
	{ 'l', "list", ARG_STRING, ARG(list), "List the probes, or those that match",
	  "[GROUP:]EVENT", .implied = "*", .detached = true },
	{ 'F', "funcs", ARG_STRING, ARG(functions),
	  "List the functions and SDT markers that can be probed", "FILTER",
	  .implied = USUAL_FUNCTIONS, .detached = true },
	{ 'L', "line", ARG_STRING, ARG(lines),
	  "Show source, with a number on each line that takes a probe",
	  "FUNCTION|FILE[:FROM[-TO|+N]]" },
	{ 'V', "vars", ARG_WORDS, ARG(variables), "List the variables that can be read at a place",
	  "PLACE" },
	{ 'x', "exec", ARG_PATH, ARG(image.path), "Probe this program or library, not the kernel" },
	{ 'm', "module", ARG_STRING, ARG(image.module), "Probe this loaded module", "NAME" },
	{ 'k', "vmlinux", ARG_PATH, ARG(image.vmlinux),
	  "The running kernel, with debug information" },
	{ 's', "source", ARG_PATH, ARG(image.source_folder),
	  "Look for source files under this folder", "DIR" },
	{ 0, "symfs", ARG_PATH, ARG(image.symfs), "Look for debug information under this folder",
	  "DIR" },
	{ 'f', "force", ARG_FLAG, ARG(define.force), "If the name is taken, add a number to it" },
	{ 'n', "dry-run", ARG_FLAG, ARG(dry_run),
	  "Say what would be added or removed, and do neither" },
	{ 0, "no-inlines", ARG_FLAG, ARG(define.no_inlines),
	  "Leave out a function's inlined copies" },
	{ 0, "max-probes", ARG_INT, ARG(define.max_sites),
	  "Allow one probe this many sites; 128 by default" },
	{ 0, "externs", ARG_FLAG, ARG(with_globals), "With -V, list global variables too" },
	{ 0, "filter", ARG_STRING, ARG(filter),
	  "With -F or -V, list the names that match: globs joined by & and |, or negated by !",
	  "FILTER" },
	{ 0, "demangle", ARG_FLAG, ARG(demangle),
	  "With -F, demangle names; this is on unless --no-demangle is given" },
	{ 'q', "quiet", ARG_FLAG, ARG(quiet), "Do not say what was added or removed" },
	{ 'v', "verbose", ARG_COUNT, ARG(verbosity), "Also print what the kernel is told" },
	{ 0, "demangle-kernel", ARG_IGNORED, 0, "The kernel's names are treated like any others" },
	{ 0, "range", ARG_REFUSED, 0, "use -V on each line of interest" },
	{ 0, "cache", ARG_REFUSED, 0, "save the output of -D, and write it to tracefs" },
	{ 0, "bootconfig", ARG_REFUSED, 0, "-D prints the definitions to put there" },
	{ 0, "target-ns", ARG_REFUSED, 0, "give -x /proc/PID/root/PATH" },
	{ 0 },
};

static void print(FILE *stream, struct buffer *text)
{
	fputs(buffer_text(text), stream);
	text->size = 0;
}

static bool is_selected(const struct probe *probe, const char *filter)
{
	SCOPED(memory_release) char *event = string_printf("%s:%s", probe->group, probe->name);
	return probe_filter_matches(filter, strchr(filter, ':') ? event : probe->name);
}

static struct error *list_probes(const struct probe_args *args, struct buffer *out)
{
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	SCOPED(probes_deinit) probe_vector probes = { 0 };
	struct error *err = tracefs_open(&tracefs);
	if (err || (err = probes_read(&tracefs, &probes)))
		return err;
	probes_describe(&probes, &args->image);
	vector_for_each(probe, &probes)
		if (is_selected(probe, args->list))
			probe_put_summary(out, probe);
	return NULL;
}

static struct error *list_variables(const struct probe_args *args, const struct image *image,
				    const char *place, struct buffer *out)
{
	SCOPED(probe_spec_deinit) struct probe_spec spec = { 0 };
	SCOPED(sites_deinit) site_vector sites = { 0 };
	SCOPED(kernel_types_deinit) struct kernel_types types = { 0 };
	struct error *err = probe_spec_parse(place, &spec);
	if (!err)
		err = sites_find(image, &spec,
				 (struct site_settings){ args->define.no_inlines, true }, &sites);
	buffer_printf(out, "Available variables at %s\n", place);
	vector_for_each(site, &sites) {
		SCOPED(vector_release) variable_vector variables = { 0 };
		if (err || (err = variables_find(&types, image, site, &variables)))
			break;
		site_put_variables(out, image, site, &variables, args->with_globals, args->filter);
	}
	return err;
}

static struct error *list_lines(const struct image *image, const char *text, struct buffer *out)
{
	SCOPED(line_range_deinit) struct line_range range = { 0 };
	SCOPED(source_listing_deinit) struct source_listing listing = { 0 };
	struct error *err = line_range_parse(text, &range);
	if (!err)
		err = source_listing_init(&listing, image, &range);
	if (!err)
		source_listing_put(out, &listing);
	return err;
}

// -F, -L and -V.
static struct error *explore(const struct probe_args *args, struct notes *notes, struct buffer *out)
{
	SCOPED(image_release) struct image *image = NULL;
	struct error *err = image_create(&args->image, notes, &image);
	if (err)
		return err;
	if (args->lines)
		return list_lines(image, args->lines, out);
	const char *filter = args->filter ? args->filter : args->functions;
	if (args->functions && !image_put_functions(out, image, filter, args->demangle))
		notes_add(notes, "no function of %s matches '%s'", image_name(image), filter);
	vector_for_each(place, &args->variables)
		err = err ? err : list_variables(args, image, *place, out);
	return err;
}

static struct error *remove_probes(const struct probe_args *args, const struct tracefs *tracefs,
				   const char *filter)
{
	SCOPED(probes_deinit) probe_vector probes = { 0 };
	struct error *err = probes_read(tracefs, &probes);
	bool found = false;
	vector_for_each(probe, &probes) {
		bool is_due = is_selected(probe, filter);
		for (const struct probe *other = probes.items; is_due && other < probe; other++)
			is_due = !probe_same_event(other, probe);
		if (!is_due)
			continue;
		found = true;
		struct error *failure = args->dry_run ? NULL : probe_remove(tracefs, probe);
		if (!failure && !args->quiet)
			fprintf(stderr, "%s event: %s:%s\n",
				args->dry_run ? "Would remove" : "Removed", probe->group,
				probe->name);
		err = error_first(err, failure);
	}
	if (err || found)
		return err;
	return error_hint(error_create(0, "no probe matches '%s'", filter), "-l lists them");
}

typedef VECTOR(struct image *) image_vector;

static void images_deinit(image_vector *images)
{
	vector_for_each(image, images)
		image_destroy(*image);
	vector_deinit(images);
}

// The images stay open, as a location may lead through one's descriptor.
static struct error *define_probes(const struct probe_args *args, const probe_vector *existing,
				   struct notes *notes, image_vector *images, probe_vector *probes)
{
	struct image_settings settings = args->image;
	vector_for_each(request, &args->additions) {
		// One that came before any -x or -m takes the last.
		bool has_own = request->path || request->module;
		const char *path = has_own ? request->path : args->image.path;
		const char *module = has_own ? request->module : args->image.module;
		bool is_open = images->count && path == settings.path && module == settings.module;
		settings.path = path;
		settings.module = module;
		SCOPED(probe_spec_deinit) struct probe_spec spec = { 0 };
		struct error *err = probe_spec_parse(request->text, &spec);
		if (!err && !is_open) {
			vector_push(images, NULL);
			err = image_create(&settings, notes, vector_last(images));
		}
		if (err || (err = probes_define(*vector_last(images), &spec, &args->define,
						existing, probes)))
			return err;
	}
	return NULL;
}

static struct error *add_probes(const struct probe_args *args, const struct tracefs *tracefs,
				struct notes *notes)
{
	SCOPED(probes_deinit) probe_vector existing = { 0 };
	SCOPED(probes_deinit) probe_vector probes = { 0 };
	SCOPED(images_deinit) image_vector images = { 0 };
	struct error *err = args->definitions_only ? NULL : probes_read(tracefs, &existing);
	if (err || (err = define_probes(args, &existing, notes, &images, &probes)))
		return err;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	for (size_t i = 0; (args->definitions_only || args->verbosity) && i < probes.count; i++) {
		probe_put_definition(&text, &probes.items[i]);
		buffer_put_u8(&text, '\n');
	}
	print(args->definitions_only ? stdout : stderr, &text);
	if (args->definitions_only)
		return NULL;
	err = args->dry_run ? NULL : probes_add(tracefs, &probes);
	if (!err && !args->quiet)
		probes_put_added(&text, &probes, args->dry_run);
	print(stderr, &text);
	return err;
}

static struct error *change_probes(const struct probe_args *args, struct notes *notes)
{
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	bool needs_kernel = args->removals.count || !args->definitions_only;
	struct error *err = needs_kernel ? tracefs_open(&tracefs) : NULL;
	if (err)
		return err;
	vector_for_each(filter, &args->removals)
		err = error_first(err, remove_probes(args, &tracefs, *filter));
	if (!args->additions.count)
		return err;
	// "-d x -a x" replaces a probe, whether or not it was there.
	if (err && !err->errnum)
		notes_add_error(notes, TAKE(err));
	return err ? err : add_probes(args, &tracefs, notes);
}

static struct error *run_probe(struct invocation *call, void *untyped)
{
	struct probe_args *args = untyped;
	call->quiet = args->quiet;
	// The words that are left make one probe: `dwell probe open flags mode`.
	SCOPED(buffer_deinit) struct buffer rest = { 0 };
	for (int i = 0; i < call->operands.count; i++)
		buffer_printf(&rest, "%s%s", i ? " " : "", call->operands.words[i]);
	if (rest.size)
		parse_addition(args, buffer_text(&rest));
	bool changes = args->additions.count || args->removals.count;
	if (changes + !!args->list + !!args->functions + !!args->lines + !!args->variables.count !=
	    1)
		return command_usage_error(
			&probe_command, call,
			error_create(0,
				     "give probes to add or remove, or one of -l, -F, -L and -V"));
	if (changes)
		return change_probes(args, call->notes);
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	struct error *err = args->list ? list_probes(args, &out) : explore(args, call->notes, &out);
	if (!err)
		print(stdout, &out);
	return err;
}

static void deinit(void *args)
{
	free(((struct probe_args *)args)->additions.items);
}

const struct command_spec probe_command = {
	.name = "probe",
	.summary = "Make an event of any function or line, in the kernel or a program",
	.usage = "[OPTIONS] [PROBE]",
	.description =
		"A probe is [[GROUP:]EVENT=]PLACE [[NAME=]ARGUMENT[:TYPE]]...\n\n"
		"A place is FUNCTION, FUNCTION%return, FUNCTION+OFFSET, FUNCTION:LINE, "
		"FUNCTION@FILE, FILE:LINE, FUNCTION;PATTERN, 0xADDRESS or an SDT marker, "
		"sdt_PROVIDER:NAME. Every inlined copy of a function or line is probed.\n\n"
		"An argument is a variable, with ->MEMBER, .MEMBER and [INDEX]; $params or $vars; or "
		"one of the kernel's own fetches, such as $retval or %di.\n\n"
		"Probes stay until they are removed, and perf sees the same ones.",
	.options = options,
	.args_size = sizeof(struct probe_args),
	.defaults = &(const struct probe_args){ .define.max_sites = 128, .demangle = true },
	.run = run_probe,
	.deinit = deinit,
};
