#include "view/export/hot_lines.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "view/export/rank.h"

enum {
	MAX_FUNCTIONS = 400,
	MAX_LINES = 40000,
	MAX_LINE_BYTES = 240,
	CONTEXT_LINES = 3,
	TAB_WIDTH = 4,
};

#define MIN_SHARE 0.002

static bool is_named_like_source(const char *path)
{
	static const char *const extensions[] = {
		"adb",	 "ads",	  "asm",  "c",	 "c++", "cc",  "cob", "cpp", "cr",  "cs",
		"cu",	 "cuh",	  "cxx",  "d",	 "def", "f",   "f03", "f08", "f90", "f95",
		"for",	 "go",	  "h",	  "h++", "hh",	"hpp", "hs",  "hxx", "inc", "inl",
		"ipp",	 "java",  "jl",	  "js",	 "kt",	"l",   "lua", "m",   "mjs", "ml",
		"mm",	 "nim",	  "odin", "pas", "pp",	"py",  "pyx", "rb",  "rs",  "s",
		"scala", "swift", "tcc",  "ts",	 "y",	"zig",
	};
	const char *dot = strrchr(text_basename(path), '.');
	if (!dot)
		return strstr(path, "/include/c++/"); // Such as <vector>.
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (strcasecmp(dot + 1, extensions[i]) == 0)
			return true;
	return false;
}

// A link called "main.c" may lead anywhere.
static bool leads_astray(int root_fd, const char *path)
{
	SCOPED(fd_release) int fd = -1;
	error_destroy(file_open_regular(root_fd, path, &fd));
	if (fd < 0)
		return false;
	SCOPED(memory_release) char *link = string_printf("/proc/self/fd/%d", fd);
	SCOPED(memory_release) char *target = realpath(link, NULL);
	return !target || !is_named_like_source(target);
}

static bool may_show(const char *path, int symfs_fd, struct id_map *verdicts)
{
	struct id_entry *verdict = id_map_find(verdicts, (uintptr_t)path);
	if (!verdict) {
		verdict = id_map_put(verdicts, (uintptr_t)path);
		verdict->number =
			!leads_astray(-1, path) && (symfs_fd < 0 || !leads_astray(symfs_fd, path));
	}
	return verdict->number;
}

// For each function with lines, the shares of all events that it and its callees have, added up.
// Recursion counts many times over, which does no harm in a ranking.
static double *measure_functions(const struct profile *profile)
{
	SCOPED(memory_release) double *shares = memory_alloc(profile->stacks.count, sizeof *shares);
	vector_for_each(entry, &profile->entries) {
		double share = (double)entry->period /
			       (double)MAX(profile->events.items[entry->event].period, 1);
		shares[entry->stack] += share;
		shares[entry->waker_stack] += share;
	}
	double *heat = memory_alloc(profile->functions.count, sizeof *heat);
	for (size_t id = profile->stacks.count; id-- > 1;) {
		const struct profile_stack *stack = &profile->stacks.items[id];
		const struct profile_frame *frame = &profile->frames.items[stack->frame];
		shares[stack->caller] += shares[id];
		for (uint32_t i = 0; i < frame->site_count; i++) {
			const struct profile_site *site =
				&profile->sites.items[frame->first_site + i];
			if (site->file)
				heat[site->function] += shares[id];
		}
	}
	return heat;
}

static const char *keep_text(struct hot_lines *hot, const char *line)
{
	SCOPED(buffer_deinit) struct buffer spaced = { 0 }, printable = { 0 };
	for (; *line && spaced.size < MAX_LINE_BYTES; line++)
		if (*line == '\t')
			buffer_printf(&spaced, "%*s", (int)(TAB_WIDTH - spaced.size % TAB_WIDTH),
				      "");
		else
			buffer_put_u8(&spaced, *line);
	text_put_printable(&printable, buffer_text(&spaced));
	return arena_string(&hot->texts, buffer_text(&printable), printable.size);
}

static uint64_t place_key(const char *file, uint32_t number)
{
	return hash_mix(hash_bytes(file, strlen(file)), number);
}

uint32_t hot_lines_find(const struct hot_lines *hot, const char *file, uint32_t number)
{
	const struct id_entry *known =
		file ? id_map_find(&hot->by_place, place_key(file, number)) : NULL;
	return known ? known->number : 0;
}

static void add_line(struct hot_lines *hot, const char *file, uint32_t number,
		     const struct source_text *source)
{
	if (hot->lines.count >= MAX_LINES || hot_lines_find(hot, file, number))
		return;
	const char *text = source_text_line(source, number);
	struct hot_line line = {
		.file = string_table_id(&hot->files, file),
		.number = number,
		.text = text ? keep_text(hot, text) : NULL,
		.outdated = text && source->newer_than_binary,
	};
	vector_push(&hot->lines, line);
	id_map_put(&hot->by_place, place_key(file, number))->number = hot->lines.count;
}

static void add_site(struct hot_lines *hot, const struct profile_site *site,
		     const struct source_text *source)
{
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	text_put_printable(&file, site->file);
	add_line(hot, buffer_text(&file), site->line, source);
	for (int step = -CONTEXT_LINES; step <= CONTEXT_LINES; step++)
		if (source_text_line(source, site->line + step))
			add_line(hot, buffer_text(&file), site->line + step, source);
}

void hot_lines_add(struct hot_lines *hot, const struct profile *profile,
		   const struct source_settings *source)
{
	SCOPED(memory_release) double *heat = measure_functions(profile);
	double least = MAX(nth_largest(heat, profile->functions.count, MAX_FUNCTIONS), MIN_SHARE);
	SCOPED(source_files_release)
	struct source_files *files = source ? source_files_create(source) : NULL;
	const char *symfs = source ? source->symfs : NULL;
	SCOPED(fd_release)
	int symfs_fd = symfs ? open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	SCOPED(id_map_deinit) struct id_map verdicts = { 0 };
	vector_for_each(site, &profile->sites) {
		const struct profile_binary *binary =
			profile->functions.items[site->function].binary;
		if (!binary || !site->file || !site->line || heat[site->function] < least)
			continue;
		bool read = files && may_show(site->file, symfs_fd, &verdicts);
		add_site(hot, site,
			 read ? source_files_get(files, binary->code, site->file) : NULL);
	}
}

void hot_lines_deinit(struct hot_lines *hot)
{
	vector_deinit(&hot->lines);
	string_table_deinit(&hot->files);
	id_map_deinit(&hot->by_place);
	arena_deinit(&hot->texts);
}
