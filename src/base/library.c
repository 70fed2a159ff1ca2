#include "base/library.h"

#include <dlfcn.h>

struct error *library_load(const char *soname, const char *package,
			   const struct library_symbol *symbols, void *functions)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
	for (; library && symbols->name; symbols++) {
		void *function = dlsym(library, symbols->name);
		if (!function)
			break;
		memcpy((char *)functions + symbols->offset, &function, sizeof function);
	}
	if (library && !symbols->name)
		return NULL;
	return error_hint(error_create(0, "cannot load %s", dlerror()), "install the package %s",
			  package);
}
