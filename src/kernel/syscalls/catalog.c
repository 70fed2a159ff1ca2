#include "kernel/syscalls/catalog.h"

#include <fcntl.h>

#include "base/containers/string_table.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/syscalls/parameters.h"

#define ENTRY_PREFIX "sys_enter_"

// The kernel's own names for the calls that have had several versions.
static const struct {
	const char *name, *inner_name;
} renamed[] = {
	{ "stat", "newstat" },	 { "lstat", "newlstat" },      { "fstat", "newfstat" },
	{ "uname", "newuname" }, { "sendfile", "sendfile64" }, { "fadvise64", "fadvise64_64" },
	{ "umount2", "umount" },
};

void syscall_catalog_deinit(struct syscall_catalog *catalog)
{
	for (size_t i = 0; i < SYSCALL_LIMIT; i++) {
		free(catalog->learnt_names[i]);
		signature_destroy(catalog->signatures[i]);
	}
	type_index_deinit(&catalog->types);
	tracefs_close(&catalog->tracefs);
}

const char *syscall_catalog_name(const struct syscall_catalog *catalog, int64_t number)
{
	if (number < 0 || number >= SYSCALL_LIMIT)
		return NULL;
	return syscall_name(number) ?: catalog->learnt_names[number];
}

// Without access to tracefs, calls still have their names.
static bool has_tracefs(struct syscall_catalog *catalog)
{
	error_destroy(tracefs_open(&catalog->tracefs));
	return catalog->tracefs.path;
}

static char *read_format(struct syscall_catalog *catalog, const char *name)
{
	SCOPED(memory_release) char *event = string_printf(ENTRY_PREFIX "%s", name);
	char *format = has_tracefs(catalog) ?
			       tracefs_event_format(&catalog->tracefs, "syscalls", event) :
			       NULL;
	for (size_t i = 0; !format && i < ARRAY_SIZE(renamed); i++)
		if (text_equal(name, renamed[i].name))
			format = read_format(catalog, renamed[i].inner_name);
	return format;
}

const struct signature *syscall_catalog_signature(struct syscall_catalog *catalog, int64_t number)
{
	const char *name = syscall_catalog_name(catalog, number);
	if (!name)
		return NULL;
	if (!catalog->signatures[number]) {
		struct signature *signature = catalog->signatures[number] = NEW(struct signature);
		*signature = (struct signature){ number, string_copy(name) };
		SCOPED(memory_release) char *format = read_format(catalog, name);
		parameters_describe_call(&catalog->types, format, signature);
	}
	return catalog->signatures[number];
}

void syscall_catalog_list_newer(struct syscall_catalog *catalog, string_vector *names)
{
	if (!has_tracefs(catalog))
		return;
	SCOPED(string_table_deinit) struct string_table known = { 0 };
	for (int64_t number = 0; number < SYSCALL_LIMIT; number++)
		string_table_id(&known, syscall_name(number) ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		string_table_id(&known, renamed[i].inner_name);
	size_t known_count = known.strings.count;
	SCOPED(memory_release)
	char *folder = string_printf("%s/events/syscalls", catalog->tracefs.path);
	SCOPED(string_vector_deinit) string_vector events = { 0 };
	error_destroy(file_list_folder(folder, &events));
	vector_for_each(event, &events)
		if (text_starts_with(*event, ENTRY_PREFIX) &&
		    string_table_id(&known, *event + strlen(ENTRY_PREFIX)) >= known_count)
			vector_push(names, string_copy(*event + strlen(ENTRY_PREFIX)));
}

int syscall_catalog_open(const struct syscall_catalog *catalog, const char *name)
{
	SCOPED(memory_release)
	char *path = string_printf("%s/events/syscalls/" ENTRY_PREFIX "%s/enable",
				   catalog->tracefs.path, name);
	return open(path, O_PATH | O_CLOEXEC);
}

void syscall_catalog_learn(struct syscall_catalog *catalog, const char *name, int64_t number)
{
	if (number >= 0 && number < SYSCALL_LIMIT && !syscall_catalog_name(catalog, number))
		catalog->learnt_names[number] = string_copy(name);
}
