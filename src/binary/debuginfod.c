#include "binary/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/library.h"

struct client_library {
	LIBRARY_FUNCTION(debuginfod_begin);
	LIBRARY_FUNCTION(debuginfod_end);
	LIBRARY_FUNCTION(debuginfod_find_debuginfo);
	LIBRARY_FUNCTION(debuginfod_find_executable);
};

static const struct library_symbol client_symbols[] = {
	LIBRARY_SYMBOL(struct client_library, debuginfod_begin),
	LIBRARY_SYMBOL(struct client_library, debuginfod_end),
	LIBRARY_SYMBOL(struct client_library, debuginfod_find_debuginfo),
	LIBRARY_SYMBOL(struct client_library, debuginfod_find_executable),
	{ 0 },
};

char *debuginfod_fetch(const struct build_id *id, bool wants_debug, struct notes *notes)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")])
		return NULL;
	struct client_library library;
	struct error *err =
		library_load("libdebuginfod.so.1", "libdebuginfod1", client_symbols, &library);
	debuginfod_client *client = err ? NULL : library.debuginfod_begin();
	notes_add_error(notes, err);
	if (!client)
		return NULL;
	char *path = NULL;
	int result = wants_debug ?
			     library.debuginfod_find_debuginfo(client, id->bytes, id->size, &path) :
			     library.debuginfod_find_executable(client, id->bytes, id->size, &path);
	library.debuginfod_end(client);
	if (result >= 0)
		close(result);
	else if (result != -ENOENT)
		notes_add_error(notes,
				error_hint(error_create(-result, "cannot download from %s", urls),
					   "unset DEBUGINFOD_URLS to do without"));
	return result >= 0 ? path : NULL;
}
