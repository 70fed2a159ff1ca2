#include "kernel/syscalls/selection.h"

#include <fnmatch.h>

#include "base/text.h"

void syscall_selection_deinit(struct syscall_selection *selection)
{
	string_vector_deinit(&selection->wanted);
	string_vector_deinit(&selection->unwanted);
}

static bool any_matches(const string_vector *patterns, const char *name)
{
	vector_for_each(pattern, patterns)
		if (fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

bool syscall_selection_has(const struct syscall_selection *selection, const char *name)
{
	return (!selection->wanted.count || any_matches(&selection->wanted, name)) &&
	       !any_matches(&selection->unwanted, name);
}

bool syscall_selection_has_number(const struct syscall_selection *selection,
				  const struct syscall_catalog *catalog, int64_t number)
{
	const char *name = syscall_catalog_name(catalog, number);
	SCOPED(signature_release)
	struct signature *made_up = name ? NULL : signature_make_up(number);
	return syscall_selection_has(selection, name ?: made_up->name);
}

struct error *syscall_pattern_check(const char *pattern, struct syscall_catalog *catalog)
{
	struct spelling spelling = { .word = pattern };
	for (int64_t number = 0; number < SYSCALL_LIMIT; number++) {
		const char *name = syscall_catalog_name(catalog, number);
		if (name && fnmatch(pattern, name, 0) == 0)
			return NULL;
		if (name)
			spelling_offer(&spelling, name);
	}
	SCOPED(string_vector_deinit) string_vector newer = { 0 };
	syscall_catalog_list_newer(catalog, &newer);
	vector_for_each(name, &newer) {
		if (fnmatch(pattern, *name, 0) == 0)
			return NULL;
		spelling_offer(&spelling, *name);
	}
	struct error *err = strpbrk(pattern, "*?[") ?
				    error_create(0, "no system call matches '%s'", pattern) :
				    error_create(0, "'%s' is not a system call", pattern);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "'dwell list syscalls:sys_enter' shows them");
}

char *syscall_selection_filter(const struct syscall_selection *selection,
			       const struct syscall_catalog *catalog)
{
	if (!selection->wanted.count && !selection->unwanted.count)
		return NULL;
	SCOPED(buffer_deinit) struct buffer filter = { 0 };
	buffer_put_text(&filter, "id < 0"); // sigreturn exits without a number.
	for (int first = 0, end; first < SYSCALL_LIMIT; first = end + 1) {
		for (end = first; end < SYSCALL_LIMIT; end++)
			if (!syscall_selection_has_number(selection, catalog, end))
				break;
		if (end == first + 1)
			buffer_printf(&filter, " || id == %d", first);
		else if (end > first)
			buffer_printf(&filter, " || (id >= %d && id < %d)", first, end);
	}
	return string_copy(buffer_text(&filter));
}
