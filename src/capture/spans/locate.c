#include "capture/spans/locate.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "binary/go/go_file.h"
#include "capture/spans/target_files.h"
#include "kernel/probe/instances.h"

enum { MOST_SUGGESTIONS = 5, CLOSENESS_LEVELS = 4 };

struct candidate {
	char *name; // As the source has it.
	uint64_t file_offset;
	bool is_part; // The compiler split it off a function, whose first lines it inlined.
	bool is_indirect;
};
typedef VECTOR(struct candidate) candidate_vector;

static void candidates_deinit(candidate_vector *candidates)
{
	vector_for_each(candidate, candidates)
		free(candidate->name);
	vector_deinit(candidates);
}

// Lists the functions whose symbols hold `word`, which spares demangling all the others.
static void add_candidate(candidate_vector *candidates, const struct image_symbol *symbol,
			  uint64_t file_offset, const char *word)
{
	static const char *const clones[] = { ".part.", ".isra.", ".constprop.", ".lto_priv.",
					      ".llvm." };
	if (!strstr(symbol->name, word) || strstr(symbol->name, ".cold"))
		return;
	SCOPED(memory_release) char *bare = string_copy(symbol->name);
	for (size_t i = 0; i < ARRAY_SIZE(clones); i++) {
		char *suffix = strstr(bare, clones[i]);
		if (suffix && isdigit((unsigned char)suffix[strlen(clones[i])]))
			*suffix = '\0';
	}
	vector_push(candidates,
		    (struct candidate){ image_symbol_name(&(struct image_symbol){ bare }),
					file_offset, strstr(symbol->name, clones[0]),
					symbol->is_indirect });
}

static void list_candidates(const struct image *image, const char *word,
			    candidate_vector *candidates)
{
	uint64_t offset;
	vector_for_each(symbol, &image->symbols)
		if (symbol->is_function && image_file_offset(image, symbol->vaddr, &offset))
			add_candidate(candidates, symbol, offset, word);
	if (elf_file_section_of_type(image->file, SHT_SYMTAB))
		return;
	SCOPED(symbol_table_deinit) struct symbol_table table = { 0 };
	struct go_table go = go_file_table(image->file);
	go_add_symbols(&go, &(struct placement){ image->file }, &table);
	vector_for_each(entry, &table.entries)
		add_candidate(candidates, &(struct image_symbol){ entry->symbol.name },
			      entry->symbol.start, word);
}

// Template arguments and ABI tags may be left out.
static bool names(const char *name, const char *wanted)
{
	if (!text_starts_with(name, wanted))
		return false;
	const char *rest = name + strlen(wanted);
	return !*rest || (*rest == '<' && text_ends_with(rest, ">")) ||
	       (*rest == '[' && text_ends_with(rest, "]"));
}

// The length of the namespaces or the package that `wanted` leaves out of a name, or -1.
static ptrdiff_t omitted_scope(const char *name, const char *wanted)
{
	for (const char *rest = name; *rest && *rest != '<'; rest++)
		if ((rest == name || strchr(":./", rest[-1])) && names(rest, wanted))
			return rest - name;
	return -1;
}

static void suggest(string_vector *suggestions, const char *name)
{
	vector_for_each(known, suggestions)
		if (text_equal(*known, name))
			return;
	if (suggestions->count < MOST_SUGGESTIONS)
		vector_push(suggestions, string_copy(name));
}

static struct error *hint_at(struct error *err, const char *lead, const string_vector *suggestions)
{
	SCOPED(buffer_deinit) struct buffer list = { 0 };
	vector_for_each(name, suggestions) {
		buffer_put_text(&list, list.size ? ", " : "");
		text_put_printable(&list, *name);
	}
	return list.size ? error_hint(err, "%s %s", lead, buffer_text(&list)) : err;
}

// The last identifier, which any mangling keeps as it is.
static char *plain_word(const char *name)
{
	size_t end = strcspn(name, "<["), start = end;
	while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
		start--;
	return string_copy_n(name + start, strstr(name, "operator") ? 0 : end - start);
}

// Appends the entries of all copies and overloads; none if the file lacks the function.
static struct error *find_entries(const struct image *image, struct located_function *function,
				  u64_vector *entries)
{
	SCOPED(candidates_deinit) candidate_vector candidates = { 0 };
	SCOPED(memory_release) char *word = plain_word(function->name);
	list_candidates(image, word, &candidates);
	bool has_exact = false, has_whole = false;
	vector_for_each(candidate, &candidates)
		has_exact |= names(candidate->name, function->name);
	SCOPED(string_vector_deinit) string_vector scopes = { 0 };
	SCOPED(vector_release) VECTOR(const struct candidate *) matches = { 0 };
	vector_for_each(candidate, &candidates) {
		ptrdiff_t scope = omitted_scope(candidate->name, function->name);
		if (scope < 0 || (scope && has_exact))
			continue;
		SCOPED(memory_release)
		char *whole = string_copy_n(candidate->name, scope + strlen(function->name));
		suggest(&scopes, whole);
		vector_push(&matches, candidate);
		has_whole |= !candidate->is_part;
	}
	if (scopes.count > 1)
		return hint_at(error_create(0, "several functions in %s have that name",
					    text_basename(image->path)),
			       "write one of", &scopes);
	vector_for_each(match, &matches) {
		if ((*match)->is_indirect)
			return error_hint(
				error_create(
					0,
					"it only chooses one of several functions as the program loads"),
				"name the one that 'dwell report' shows");
		if (!(*match)->is_part || !has_whole)
			vector_push(entries, (*match)->file_offset);
		function->is_go = strchr((*match)->name, '.') &&
				  elf_file_section(image->file, ".go.buildinfo");
	}
	return NULL;
}

// Appends the functions that it was inlined into.
static void find_inliners(const struct image *image, const char *name, string_vector *inliners)
{
	SCOPED(vector_release) instance_vector instances = { 0 };
	SCOPED(memory_release)
	char *word = strchr(name, '.') ? string_copy(name) : plain_word(name);
	if (image->dwarf && *word)
		instances_find(image, word, &instances);
	vector_for_each(instance, &instances) {
		const struct image_symbol *outer =
			instance->is_inlined ? image_function_at(image, instance->entry_vaddr) :
					       NULL;
		SCOPED(candidates_deinit) candidate_vector named = { 0 };
		if (outer)
			add_candidate(&named, outer, 0, "");
		if (named.count)
			suggest(inliners, named.items[0].name);
	}
}

// By closeness: names that hold the wanted one, and then by the number of edits.
static void find_nearest(const struct image *image, const char *wanted,
			 string_vector nearest[CLOSENESS_LEVELS])
{
	SCOPED(candidates_deinit) candidate_vector candidates = { 0 };
	SCOPED(memory_release) char *wanted_word = plain_word(wanted);
	list_candidates(image, "", &candidates);
	vector_for_each(candidate, &candidates) {
		SCOPED(memory_release) char *word = plain_word(candidate->name);
		struct spelling spelling = { *wanted_word ? wanted_word : wanted };
		spelling_offer(&spelling, word);
		if (candidate->is_indirect)
			continue;
		if (spelling.best)
			suggest(&nearest[spelling.distance < 2 ?
						 0 :
						 MIN(spelling.distance, CLOSENESS_LEVELS - 1)],
				candidate->name);
		else if (strcasestr(word, spelling.word))
			suggest(&nearest[1], candidate->name);
	}
}

static struct error *explain_absence(const string_vector *paths, const char *name)
{
	SCOPED(string_vector_deinit) string_vector suggestions = { 0 };
	// A program's own names come before those of its libraries.
	vector_for_each(path, paths) {
		SCOPED(image_release) struct image *image = NULL;
		error_destroy(image_create(&(struct image_settings){ *path }, NULL, &image));
		if (!image)
			continue;
		SCOPED(string_vector_deinit) string_vector inliners = { 0 };
		if (!suggestions.count || path == paths->items)
			find_inliners(image, name, &inliners);
		if (inliners.count)
			return hint_at(
				error_create(0, "it is inlined everywhere"),
				"mark it noinline, or time a function that it is in:", &inliners);
		string_vector nearest[CLOSENESS_LEVELS] = { 0 };
		find_nearest(image, name, nearest);
		for (size_t level = 0; level < CLOSENESS_LEVELS; level++) {
			vector_for_each(near, &nearest[level])
				suggest(&suggestions, *near);
			string_vector_deinit(&nearest[level]);
		}
		if (suggestions.count == MOST_SUGGESTIONS)
			break;
	}
	struct error *err = error_create(
		0,
		"the target has no native function of that name, and one of an interpreter or a JIT cannot be timed");
	error_hint(
		err,
		"'dwell report' shows the names; for a program or library that is loaded later, write FILE:FUNCTION");
	return hint_at(err, "the nearest are", &suggestions);
}

// Leaves `path` NULL if the file lacks the function.
static struct error *locate_in(const char *path, struct located_function *function)
{
	SCOPED(image_release) struct image *image = NULL;
	SCOPED(vector_release) u64_vector entries = { 0 };
	error_destroy(image_create(&(struct image_settings){ path }, NULL, &image));
	struct error *err = image ? find_entries(image, function, &entries) : NULL;
	if (err || !entries.count)
		return err;
	function->path = string_copy(image->path);
	SCOPED(string_vector_deinit) string_vector inliners = { 0 };
	find_inliners(image, function->name, &inliners);
	function->has_inlined_copies = inliners.count;
	return call_bounds_find(image, &entries, function->is_go, &function->bounds);
}

static struct error *locate(const char *text, const struct target *target, char *const *command,
			    struct located_function *out)
{
	SCOPED(string_vector_deinit) string_vector paths = { 0 };
	size_t length = strcspn(text, ":");
	SCOPED(memory_release) char *file = string_copy_n(text, length);
	bool names_file = text[length] && text[length + 1] != ':' && !strchr(file, '[');
	out->name = string_copy(names_file ? text + length + 1 : text);
	if (!*out->name)
		return error_hint(error_create(0, "no function is named"),
				  "write FUNCTION or FILE:FUNCTION");
	if (names_file && access(file, R_OK) != 0)
		return error_hint(error_create(errno, "cannot open %s", file),
				  "give the path of a program or library");
	if (names_file)
		vector_push(&paths, TAKE(file));
	else if (command)
		target_files_of_command(command, &paths);
	else
		target_files_of_tasks(target, &paths);
	vector_for_each(path, &paths) {
		struct error *err = locate_in(*path, out);
		if (err || out->path)
			return err;
	}
	return explain_absence(&paths, out->name);
}

struct error *span_locate(const char *text, const struct target *target, char *const *command,
			  struct located_function *out)
{
	return error_wrap(locate(text, target, command, out), "--span %s", text);
}

void located_function_deinit(struct located_function *function)
{
	free(function->name);
	free(function->path);
	vector_deinit(&function->bounds);
}
