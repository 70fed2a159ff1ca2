#include "view/probe_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "kernel/probe/markers.h"

void probe_put_summary(struct buffer *out, const struct probe *probe)
{
	SCOPED(memory_release) char *event = string_printf("%s:%s", probe->group, probe->name);
	SCOPED(string_vector_deinit) string_vector arguments = { 0 };
	text_split(probe->arguments, ' ', &arguments);
	buffer_printf(out, "  %-20s (on ", event);
	text_put_printable(out, probe->place);
	vector_for_each(argument, &arguments) {
		(*argument)[strcspn(*argument, "=")] = '\0';
		buffer_put_text(out, argument == arguments.items ? " with " : " ");
		text_put_printable(out, *argument);
	}
	buffer_put_text(out, ")\n");
}

void probes_put_added(struct buffer *out, const probe_vector *probes, bool dry)
{
	buffer_printf(out, "%s new event%s:\n", dry ? "Would add" : "Added",
		      probes->count > 1 ? "s" : "");
	vector_for_each(probe, probes)
		probe_put_summary(out, probe);
	if (!dry)
		buffer_printf(out, "\nTo use it:\n\n\tdwell record -e %s:%s -a sleep 1\n\n",
			      vector_last(probes)->group, vector_last(probes)->name);
}

static void put_source(struct buffer *out, const char *line)
{
	SCOPED(memory_release) char *copy = string_copy(line);
	for (char *rest = copy, *piece; (piece = strsep(&rest, "\t"));) {
		text_put_printable(out, piece);
		buffer_put_u8(out, rest ? '\t' : '\n');
	}
}

void source_listing_put(struct buffer *out, const struct source_listing *listing)
{
	SCOPED(memory_release)
	char *title = string_printf("<%s%s%s:%u>", listing->function ? listing->function : "",
				    listing->function ? "@" : "", listing->path,
				    listing->first - listing->origin);
	put_source(out, title);
	size_t next = 0;
	const u32_vector *probed = &listing->probed_lines;
	for (uint32_t line = listing->first; line <= listing->last; line++) {
		while (next < probed->count && probed->items[next] < line)
			next++;
		if ((next < probed->count && probed->items[next] == line) ||
		    line == listing->origin)
			buffer_printf(out, "%7u  ", line - listing->origin);
		else
			buffer_printf(out, "%9s", "");
		put_source(out, source_text_line(listing->text, line));
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

// Returns how many different ones there are.
static size_t put_sorted(struct buffer *out, string_vector *lines)
{
	size_t count = 0;
	vector_sort(lines, compare_names);
	vector_for_each(line, lines) {
		if (line > lines->items && text_equal(line[-1], *line))
			continue;
		put_source(out, *line);
		count++;
	}
	return count;
}

void site_put_variables(struct buffer *out, const struct image *image,
			const struct probe_site *site, const variable_vector *variables,
			bool with_globals, const char *filter)
{
	const struct image_symbol *symbol = image_function_at(image, site->vaddr);
	SCOPED(memory_release)
	char *title = symbol ? string_printf("\t@<%s+%" PRIu64 ">", symbol->name,
					     site->vaddr - symbol->vaddr) :
			       string_printf("\t@<%#" PRIx64 ">", site->vaddr);
	put_source(out, title);
	SCOPED(string_vector_deinit) string_vector lines = { 0 };
	vector_for_each(variable, variables) {
		if (variable->fetch.kind == FETCH_NONE || !variable->type.reader ||
		    (variable->scope == SCOPE_GLOBAL && !with_globals) ||
		    (filter && !probe_filter_matches(filter, variable->name)))
			continue;
		struct buffer line = { 0 };
		buffer_put_text(&line, "\t\t");
		variable->type.reader->put_name(&variable->type, &line);
		buffer_printf(&line, "\t%s", variable->name);
		vector_push(&lines, buffer_text(&line));
	}
	if (!put_sorted(out, &lines))
		buffer_put_text(out, "\t\t(No matched variables)\n");
}

size_t image_put_functions(struct buffer *out, const struct image *image, const char *filter,
			   bool demangle)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	vector_for_each(symbol, &image->symbols) {
		if (!image_offers(image, symbol))
			continue;
		SCOPED(memory_release)
		char *name = demangle ? image_symbol_name(symbol) : string_copy(symbol->name);
		if (probe_filter_matches(filter, name))
			vector_push(&names, TAKE(name));
	}
	SCOPED(markers_deinit) marker_vector markers = { 0 };
	markers_read(image, &markers);
	vector_for_each(marker, &markers) {
		SCOPED(memory_release)
		char *name = string_printf("%s:%s", marker->group, marker->name);
		if (probe_filter_matches(filter, name))
			vector_push(&names, TAKE(name));
	}
	return put_sorted(out, &names);
}
