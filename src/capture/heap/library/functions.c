#include "capture/heap/library/functions.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#define NAME(name, ...) #name,
#define YES(...) true,
#define NO(...) false,
static const char *const names[] = { FUNCTIONS(NAME, NAME, NAME, NAME) };
static const bool frees[] = { FUNCTIONS(NO, NO, YES, NO) };
enum { CORE_COUNT = sizeof((bool[]){ CORE_FUNCTIONS(NO, NO, NO, NO) }) };

void *_Atomic next_functions[FUNCTION_COUNT];
static struct {
	uintptr_t start, size;
} allocator_code;

static int find_allocator_code(struct dl_phdr_info *object, size_t size, void *malloc_function)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)malloc_function - start < segment->p_memsz) {
			allocator_code.start = start;
			allocator_code.size = segment->p_memsz;
			return true;
		}
	}
	return false;
}

// This may run inside the allocator, when that maps its first memory. dlsym allocates only if it
// fails, and these are always there.
static void resolve_core(void)
{
	for (size_t i = 0; i < CORE_COUNT; i++)
		next_functions[i] = dlsym(RTLD_NEXT, names[i]);
	dl_iterate_phdr(find_allocator_code, next_functions[FUNCTION_malloc]);
}

struct object_query {
	size_t objects_to_skip;
	char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *context)
{
	struct object_query *query = context;
	return !query->objects_to_skip-- &&
	       snprintf(query->path, sizeof query->path, "%s", object->dlpi_name) >= 0;
}

static bool is_own(const void *code)
{
	Dl_info theirs, ours;
	return dladdr(code, &theirs) && dladdr(names, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

// A C program may load a plugin in C++, whose libraries are then not in the global scope. The one
// that is found stays open. dlopen must not be called inside dl_iterate_phdr, as their locks have
// the other order.
__attribute__((noinline)) static void *find_in_plugins(const char *name)
{
	struct object_query query;
	for (size_t i = 1; query.objects_to_skip = i, dl_iterate_phdr(copy_path, &query); i++) {
		void *object = dlopen(query.path, RTLD_LAZY | RTLD_NOLOAD);
		void *found = object ? dlsym(object, name) : NULL;
		if (found && !is_own(found))
			return found;
		if (object)
			dlclose(object);
	}
	return NULL;
}

static void *fail_to_allocate(void)
{
	errno = ENOMEM;
	return NULL;
}

void *function_resolve(enum function function)
{
	int errnum = errno;
	if (!next_functions[CORE_COUNT - 1])
		resolve_core();
	void *found = next_functions[function] ?: dlsym(RTLD_NEXT, names[function]);
	if (!found) {
		found = find_in_plugins(names[function]);
		dlerror();
	}
	// Only a program that looks whether the function exists can get here without one.
	if (!found)
		found = frees[function] ? next_functions[FUNCTION_free] : (void *)fail_to_allocate;
	errno = errnum;
	next_functions[function] = found;
	return found;
}

// Later, a look-up would clear the program's own dlerror, and could wait for the loader's lock.
__attribute__((constructor)) static void resolve_ahead(void)
{
	function_next(FUNCTION_malloc);
	for (size_t i = CORE_COUNT; i < FUNCTION_COUNT; i++) {
		void *found = dlsym(RTLD_NEXT, names[i]);
		if (!found) {
			dlerror();
			dlerror(); // The second call frees the message.
			break;
		}
		next_functions[i] = found;
	}
}

bool function_is_allocators(const void *code)
{
	return (uintptr_t)code - allocator_code.start < allocator_code.size;
}
