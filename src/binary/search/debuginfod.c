#include "binary/search/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/library.h"

struct client_library {
	LIBRARY_FUNCTION(debuginfod_begin);
	LIBRARY_FUNCTION(debuginfod_end);
	LIBRARY_FUNCTION(debuginfod_set_progressfn);
	LIBRARY_FUNCTION(debuginfod_find_debuginfo);
	LIBRARY_FUNCTION(debuginfod_find_executable);
};

static const struct library_symbol client_symbols[] = {
	LIBRARY_SYMBOL(struct client_library, debuginfod_begin),
	LIBRARY_SYMBOL(struct client_library, debuginfod_end),
	LIBRARY_SYMBOL(struct client_library, debuginfod_set_progressfn),
	LIBRARY_SYMBOL(struct client_library, debuginfod_find_debuginfo),
	LIBRARY_SYMBOL(struct client_library, debuginfod_find_executable),
	{ 0 },
};

// The client could carry this, but the callback has no way to the library's function that reads it.
static _Thread_local struct notes *download_notes;

static int announce(debuginfod_client *client, long done, long total)
{
	if (total > 0)
		notes_add(download_notes, "downloading from DEBUGINFOD_URLS, once for each binary");
	return 0;
}

struct error *debuginfod_fetch(const struct build_id *id, bool wants_debug, struct notes *notes,
			       char **path)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")])
		return NULL;
	struct client_library library;
	struct error *err =
		library_load("libdebuginfod.so.1", "libdebuginfod1", client_symbols, &library);
	debuginfod_client *client = err ? NULL : library.debuginfod_begin();
	if (!client)
		return err;
	download_notes = notes;
	library.debuginfod_set_progressfn(client, announce);
	SCOPED(fd_release)
	int result = wants_debug ?
			     library.debuginfod_find_debuginfo(client, id->bytes, id->size, path) :
			     library.debuginfod_find_executable(client, id->bytes, id->size, path);
	library.debuginfod_end(client);
	if (result >= 0 || result == -ENOENT)
		return NULL;
	return error_hint(error_create(-result, "cannot download from %s", urls),
			  "unset DEBUGINFOD_URLS to do without");
}
