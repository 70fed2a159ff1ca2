#include "view/page/page.h"

#include "base/file.h"
#include "view/export/gzip.h"
#include "view/page/description.h"
#include "view/page/held.h"
#include "view/page/moments.h"
#include "view/page/template.h"
#include "view/text/json.h"

#define SIGNATURE "<meta name=\"generator\" content=\"dwell\">"

// A page must be small enough to mail, and open within two seconds. Detail gives way to that.
enum {
	MAX_DATA_BYTES = 9500 * 1000,
	MAX_NODES = 600 * 1000,
	MAX_MOMENTS = 1500 * 1000,
	MAX_ATTEMPTS = 8,
	// Up to here the words stay plain text, so that one can search a page before sharing it.
	MAX_PLAIN_BYTES = 2000 * 1000,
};

const struct profile_settings page_profile_settings = {
	.stacks = true, .wakers = true, .labels.kept = EXPORTED_LABELS, .timeline = true
};
const struct naming page_naming = { .inlines = true, .lines = true };

struct page {
	const struct page_content *content;
	struct page_calls calls;
	struct page_stacks stacks;
	unsigned thinning;
	struct buffer description_block, stacks_block, moments_block; // As HTML.
};

static void page_deinit(struct page *page)
{
	page_calls_deinit(&page->calls);
	page_stacks_deinit(&page->stacks);
	buffer_deinit(&page->description_block);
	buffer_deinit(&page->stacks_block);
	buffer_deinit(&page->moments_block);
}

static void put_base64(struct buffer *out, const struct buffer *in)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < in->size; at += 3) {
		size_t size = MIN(in->size - at, 3);
		uint32_t bits = 0;
		for (size_t i = 0; i < size; i++)
			bits |= (uint32_t)in->bytes[at + i] << (16 - 8 * i);
		char *group = buffer_extend(out, 4);
		for (size_t i = 0; i < 4; i++)
			group[i] = (char)(i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=');
	}
}

static void set_block(struct buffer *block, const char *id, const struct buffer *data, bool plain)
{
	block->size = 0;
	buffer_printf(block, "<script id=\"%s-block\" type=\"application/%s\">", id,
		      plain ? "json" : "gzip");
	if (plain) {
		buffer_put(block, data->bytes, data->size);
	} else {
		SCOPED(buffer_deinit) struct buffer packed = { 0 };
		gzip_put(&packed, data);
		put_base64(block, &packed);
	}
	buffer_put_text(block, "</script>\n");
}

static void encode_tables(struct page *page)
{
	SCOPED(buffer_deinit) struct buffer columns = { 0 };
	page_stacks_put(&columns, &page->stacks);
	page_held_put(&columns, &page->stacks);
	set_block(&page->stacks_block, "stacks", &columns, false);
	columns.size = 0;
	page_moments_put(&columns, &page->stacks, &page->content->histograms, page->thinning);
	set_block(&page->moments_block, "moments", &columns, false);
}

// Cuts the detail of the larger table until both fit.
static void fit_tables(struct page *page, size_t most_bytes)
{
	size_t most_nodes = MIN(page->stacks.tree.nodes.count, MAX_NODES);
	page->thinning = 1 + page->stacks.profile->moments.count / MAX_MOMENTS;
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		if (attempt && page->moments_block.size > page->stacks_block.size)
			page->thinning *= 2;
		else
			page_stacks_prune(&page->stacks, attempt ? most_nodes /= 4 : most_nodes);
		encode_tables(page);
		if (page->stacks_block.size + page->moments_block.size <= most_bytes)
			break;
	}
}

void page_content_add(struct page_content *content, const struct summary *summary, bool answers)
{
	const struct profile *profile = summary->profile;
	const bool *idle = summary->bottleneck.idle;
	struct source_settings source = { .symfs = content->symfs };
	hot_lines_add(&content->hot_lines, profile, content->no_source ? NULL : &source);
	for (size_t id = 1; id < profile->threads.count; id++)
		if (!idle || !idle[id])
			id_map_put(&content->busy_threads,
				   (uint32_t)profile->threads.items[id].tid);
	// Histograms need the page's moments to be the profile's, one for one.
	page_histograms_deinit(&content->histograms);
	if (content->data->parts.count == 1 &&
	    profile->moments.count == content->data->profile->moments.count)
		page_histograms_find(summary, &content->histograms);
	if (answers)
		page_findings_list(summary, content->data->profile, &content->findings);
	string_vector_deinit(&content->heap_answer);
	if (content->data->parts.count > 1)
		return;
	vector_for_each(sentence, &summary->heap_answer)
		vector_push(&content->heap_answer,
			    string_copy(profile_keep_printable(content->data->profile, *sentence)));
}

void page_content_deinit(struct page_content *content)
{
	page_findings_deinit(&content->findings);
	page_histograms_deinit(&content->histograms);
	string_vector_deinit(&content->heap_answer);
	string_vector_deinit(&content->remarks);
	id_map_deinit(&content->without_inlines);
	hot_lines_deinit(&content->hot_lines);
	id_map_deinit(&content->busy_threads);
}

void page_content_write(FILE *out, const struct page_content *content)
{
	SCOPED(page_deinit) struct page page = { content };
	page_calls_init(&page.calls, content);
	page_stacks_init(&page.stacks, content->data->profile, &page.calls);
	page.stacks.with_errors = content->data->settings.events_apart;

	SCOPED(buffer_deinit) struct buffer json = { 0 };
	json_open(&json, NULL, '{');
	page_description_put(&json, content, &page.calls);
	bool plain = json.size <= MAX_PLAIN_BYTES;
	// What the words take decides what the tables get, and that is then added to the words.
	set_block(&page.description_block, "description", &json, plain);
	fit_tables(&page, MAX_DATA_BYTES - MIN(page.description_block.size, MAX_DATA_BYTES / 2));
	json_bool(&json, "pruned", page.stacks.pruned);
	json_u64(&json, "thinning", page.thinning);
	json_close(&json, '}');
	set_block(&page.description_block, "description", &json, plain);

	fputs(page_template_head, out);
	fputs(buffer_text(&page.description_block), out);
	fputs(buffer_text(&page.stacks_block), out);
	fputs(buffer_text(&page.moments_block), out);
	fputs(page_template_tail, out);
}

void page_write(FILE *out, const struct profile *profile, const struct page_settings *settings)
{
	SCOPED(export_data_deinit) struct export_data data = { 0 };
	SCOPED(page_content_deinit) struct page_content content = { &data, settings->no_source };
	export_data_add(&data, profile, NULL);
	page_content_add(&content, settings->summary, true);
	page_content_write(out, &content);
}

// Inlined functions that only one side knows of would all seem new, or gone.
static void match_depth(struct page_content *content, const struct profile *profile,
			const struct profile *other, const char *name)
{
	struct profile *merged = content->data->profile;
	SCOPED(id_map_deinit) struct id_map with_inlines = { 0 };
	vector_for_each(function, &other->functions)
		if (function->inlined)
			id_map_put(&with_inlines, (uintptr_t)profile_keep_printable(
							  merged, function->binary->name));
	for (size_t id = 1; id < profile->binaries.count; id++) {
		const struct profile_binary *binary = profile->binaries.items[id];
		const char *shown = profile_keep_printable(merged, binary->name);
		if (!id_map_find(&with_inlines, (uintptr_t)shown) || binary_libdw(binary->code) ||
		    id_map_put(&content->without_inlines, (uintptr_t)shown)->number++)
			continue;
		vector_push(
			&content->remarks,
			string_printf(
				"The debug information of %s as %s had it is gone, so on both sides inlined code counts as the function that it is in.",
				shown, name));
	}
}

void page_write_diff(FILE *out, const struct page_diff *diff)
{
	SCOPED(export_data_deinit) struct export_data data = { .settings.events_apart = true };
	SCOPED(page_content_deinit) struct page_content content = { &data };
	for (size_t side = 0; side < ARRAY_SIZE(diff->profiles); side++)
		export_data_add(&data, diff->profiles[side], diff->paths[side]);
	struct export_part *parts = data.parts.items;
	if (parts[0].name == parts[1].name) // As with old/perf.data and new/perf.data.
		for (size_t side = 0; side < ARRAY_SIZE(diff->paths); side++)
			parts[side].name = profile_keep_printable(data.profile, diff->paths[side]);
	for (size_t side = 0; side < ARRAY_SIZE(diff->profiles); side++)
		match_depth(&content, diff->profiles[side], diff->profiles[!side],
			    parts[side].name);
	page_content_write(out, &content);
}

bool page_is_ours(const char *path)
{
	SCOPED(fd_release) int fd = -1;
	error_destroy(file_open_regular(-1, path, &fd));
	char start[256] = { 0 };
	return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && strstr(start, SIGNATURE);
}
