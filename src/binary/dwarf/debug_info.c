#include "binary/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/containers/search.h"
#include "base/text.h"
#include "binary/search/search.h"

// DIEs and range lists can be made to overlap, so a small file could ask for any amount of work.
// Real ones take several bytes for each step, and none is visited more than three times.
enum { STEPS_PER_BYTE = 2 };

// A piece of the code of a unit, a function or an inlined call.
struct extent {
	uint64_t start, end;
	uint32_t owner; // An index.
};
typedef VECTOR(struct extent) extent_vector;

struct scope {
	Dwarf_Die die;
	const char *name;
	bool is_read; // A function's: `calls` is filled.
	extent_vector calls; // Outer ones come before those inside them.
};

struct unit {
	Dwarf_Die die; // Has the lines and the ranges.
	Dwarf_Die tree; // Has the functions: the same, or its other half in split DWARF.
	struct dwarf_view split; // Holds that half.
	bool has_local_functions; // `functions` includes those inside types and other functions.
	extent_vector functions;
};

struct debug_info {
	struct search_path *search;
	const struct binary_desc *desc;
	const struct elf_file *file;
	struct elf_file *shared_file; // dwz's, or NULL.
	struct elf_file *package; // A .dwp file, or NULL.
	bool looked_for_package;
	struct dwarf_view own, shared;
	VECTOR(struct unit) units;
	extent_vector unit_extents;
	VECTOR(struct scope) scopes;
	size_t steps_left;
	struct string_table *strings;
};

static bool take_step(struct debug_info *info)
{
	return info->steps_left && info->steps_left--;
}

// The linker leaves the code that it dropped at address 0.
static size_t add_extents(struct debug_info *info, Dwarf_Die *die, uint32_t owner,
			  extent_vector *extents)
{
	size_t before = extents->count;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(die, next, &base, &start, &end)) > 0 && take_step(info);)
		if (start > 1 && start < end)
			vector_push(extents, (struct extent){ start, end, owner });
	return extents->count - before;
}

static int compare_extents(const void *a, const void *b)
{
	const struct extent *x = a, *y = b;
	return x->start != y->start ? COMPARE(x->start, y->start) : COMPARE(y->owner, x->owner);
}

static const struct extent *find_extent(const extent_vector *sorted, uint64_t address)
{
	size_t before = partition_point(i, sorted->count, sorted->items[i].start <= address);
	return before && address < sorted->items[before - 1].end ? &sorted->items[before - 1] :
								   NULL;
}

// .debug_aranges would be quicker, but Clang leaves it out.
static void index_units(struct debug_info *info)
{
	struct unit unit = { 0 };
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(info->own.dwarf, cu, &cu, NULL, NULL, &unit.die, NULL) == 0;)
		if (unit.die.addr &&
		    add_extents(info, &unit.die, info->units.count, &info->unit_extents))
			vector_push(&info->units, unit);
	vector_sort(&info->unit_extents, compare_extents);
}

struct error *debug_info_create(struct search_path *search, const struct binary_desc *desc,
				const struct elf_file *file, struct string_table *strings,
				struct debug_info **out)
{
	struct debug_info *info = NEW(struct debug_info);
	*info = (struct debug_info){
		.search = search, .desc = desc, .file = file, .strings = strings
	};
	info->shared_file = search_shared_debug_file(search, desc, file);
	bool with_variables = search->settings.with_variables;
	struct error *err = dwarf_view_init(&info->own, file, with_variables);
	if (!err && info->shared_file &&
	    !(err = dwarf_view_init(&info->shared, info->shared_file, with_variables)))
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	if (err) {
		debug_info_destroy(info);
		return err;
	}
	info->steps_left = STEPS_PER_BYTE * info->own.size;
	index_units(info);
	*out = info;
	return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	vector_for_each(scope, &info->scopes)
		vector_deinit(&scope->calls);
	vector_for_each(unit, &info->units) {
		vector_deinit(&unit->functions);
		dwarf_view_deinit(&unit->split);
	}
	vector_deinit(&info->scopes);
	vector_deinit(&info->units);
	vector_deinit(&info->unit_extents);
	dwarf_view_deinit(&info->own);
	dwarf_view_deinit(&info->shared);
	search_close(info->search, info->shared_file);
	search_close(info->search, info->package);
	free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->own.dwarf;
}

static bool add_scope(struct debug_info *info, Dwarf_Die *die, extent_vector *extents)
{
	if (!add_extents(info, die, info->scopes.count, extents))
		return false;
	vector_push(&info->scopes, (struct scope){ .die = *die });
	return true;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded.
static void find_functions(struct debug_info *info, Dwarf_Die *parent, bool has_local_functions,
			   size_t depth, extent_vector *out)
{
	Dwarf_Die die;
	if (depth == MAX_INLINE_DEPTH || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			add_scope(info, &die, out);
		bool is_local = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
				tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
				tag == DW_TAG_union_type;
		if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    (is_local && has_local_functions))
			find_functions(info, &die, has_local_functions, depth + 1, out);
	} while (take_step(info) && dwarf_siblingof(&die, &die) == 0);
}

static void find_calls(struct debug_info *info, Dwarf_Die *parent, size_t depth, extent_vector *out)
{
	Dwarf_Die die;
	if (depth == MAX_INLINE_DEPTH || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine ? add_scope(info, &die, out) :
						       tag == DW_TAG_lexical_block)
			find_calls(info, &die, depth + 1, out);
	} while (take_step(info) && dwarf_siblingof(&die, &die) == 0);
}
// NOLINTEND(misc-no-recursion)

// A package is named after the program or its debug file.
static const struct elf_file *find_package(struct debug_info *info)
{
	const char *owners[] = { info->desc->path, info->file->path };
	for (size_t i = 0; i < ARRAY_SIZE(owners) && !info->looked_for_package && !info->package;
	     i++) {
		SCOPED(memory_release) char *path = string_printf("%s.dwp", owners[i]);
		info->package = search_split_debug_file(info->search, info->desc, path);
	}
	info->looked_for_package = true;
	return info->package;
}

static bool try_split_file(struct debug_info *info, struct unit *unit, const struct elf_file *file)
{
	Dwarf_Die half;
	if (!file || !dwarf_view_init_split(&unit->split, info->file, &unit->die, file, &half)) {
		dwarf_view_deinit(&unit->split);
		return false;
	}
	unit->tree = half;
	info->steps_left += STEPS_PER_BYTE * unit->split.size;
	return true;
}

// A .dwo file is where the compiler wrote it, or has moved along with the program.
static void find_split_tree(struct debug_info *info, struct unit *unit)
{
	const char *name = die_string(&unit->die, DW_AT_dwo_name);
	if (!name && !(name = die_string(&unit->die, DW_AT_GNU_dwo_name)))
		return;
	if (try_split_file(info, unit, find_package(info)))
		return;
	const char *built_in = *name == '/' ? NULL : die_string(&unit->die, DW_AT_comp_dir);
	SCOPED(memory_release)
	char *as_built = built_in ? string_printf("%s/%s", built_in, name) : string_copy(name);
	const char *places[] = { as_built, name, text_basename(name) };
	const char *neighbours[] = { info->file->path, info->desc->path };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(neighbours); j++) {
			SCOPED(memory_release) char *path = path_from(neighbours[j], places[i]);
			struct elf_file *dwo =
				search_split_debug_file(info->search, info->desc, path);
			bool found = try_split_file(info, unit, dwo);
			search_close(info->search, dwo);
			if (found)
				return;
		}
	}
	notes_add(info->file->notes,
		  "%s: inlined functions are left out where a .dwo or .dwp file is missing",
		  info->file->path);
}

static const struct extent *find_function(struct debug_info *info, struct unit *unit,
					  uint64_t address)
{
	if (!unit->tree.addr) {
		unit->tree = unit->die;
		find_split_tree(info, unit);
		find_functions(info, &unit->tree, false, 0, &unit->functions);
		vector_sort(&unit->functions, compare_extents);
	}
	const struct extent *found = find_extent(&unit->functions, address);
	if (found || unit->has_local_functions)
		return found;
	// Lambdas and methods may lie inside types and other functions, which are most of a unit.
	unit->has_local_functions = true;
	unit->functions.count = 0;
	find_functions(info, &unit->tree, true, 0, &unit->functions);
	vector_sort(&unit->functions, compare_extents);
	return find_extent(&unit->functions, address);
}

// Fills `chain` with the scopes around an address, outermost first.
static size_t find_scopes(struct debug_info *info, struct unit *unit, uint64_t address,
			  uint32_t *chain)
{
	const struct extent *function = find_function(info, unit, address);
	if (!function)
		return 0;
	if (!info->scopes.items[function->owner].is_read) {
		extent_vector calls = { 0 };
		Dwarf_Die die = info->scopes.items[function->owner].die;
		find_calls(info, &die, 0, &calls);
		info->scopes.items[function->owner].calls = calls;
		info->scopes.items[function->owner].is_read = true;
	}
	size_t depth = 0;
	chain[depth++] = function->owner;
	vector_for_each(call, &info->scopes.items[function->owner].calls)
		if (call->start <= address && address < call->end && depth < MAX_INLINE_DEPTH &&
		    call->owner != chain[depth - 1])
			chain[depth++] = call->owner;
	return depth;
}

static const char *scope_name(struct debug_info *info, struct scope *scope)
{
	if (scope->name)
		return scope->name;
	const char *name = die_string(&scope->die, DW_AT_linkage_name);
	if (!name)
		name = die_string(&scope->die, DW_AT_MIPS_linkage_name);
	if (!name)
		name = die_string(&scope->die, DW_AT_name);
	scope->name = name ? string_table_intern(info->strings, name) : NULL;
	return scope->name;
}

static const char *full_path(struct debug_info *info, struct unit *unit, const char *path)
{
	if (!path)
		return NULL;
	SCOPED(memory_release) char *whole = unit_source_path(&unit->die, path);
	return string_table_intern(info->strings, whole);
}

static void set_own_line(struct debug_info *info, struct unit *unit, uint64_t address,
			 struct source_place *place)
{
	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	int number;
	if (line && dwarf_lineno(line, &number) == 0) {
		place->file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL));
		place->line = number;
	}
}

static void set_call_line(struct debug_info *info, struct unit *unit, Dwarf_Die *call,
			  struct source_place *place)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Files *files;
	place->line = die_number(call, DW_AT_call_line);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		place->file = full_path(info, unit, dwarf_filesrc(files, number, NULL, NULL));
}

size_t debug_info_find_places(struct debug_info *info, uint64_t elf_vaddr, bool with_lines,
			      struct source_place out[MAX_INLINE_DEPTH])
{
	const struct extent *extent = find_extent(&info->unit_extents, elf_vaddr);
	if (!extent)
		return 0;
	struct unit *unit = &info->units.items[extent->owner];
	uint32_t chain[MAX_INLINE_DEPTH];
	size_t depth = find_scopes(info, unit, elf_vaddr, chain);
	*out = (struct source_place){ 0 };
	for (size_t i = 0; i < depth; i++) {
		struct scope *scope = &info->scopes.items[chain[depth - 1 - i]];
		out[i] = (struct source_place){ scope_name(info, scope), .inlined = i + 1 < depth };
		if (with_lines)
			out[i].start_line = die_number(&scope->die, DW_AT_decl_line);
		if (with_lines && i)
			set_call_line(info, unit, &info->scopes.items[chain[depth - i]].die,
				      &out[i]);
	}
	if (with_lines)
		set_own_line(info, unit, elf_vaddr, out);
	return depth ? depth : out->file != NULL;
}
