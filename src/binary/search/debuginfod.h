// Fetches files by build id from the servers in DEBUGINFOD_URLS. Without that variable it does
// nothing, and its library is never loaded.
#pragma once

#include "base/notes.h"
#include "format/build_id.h"

// Sets *path to the debug file or the executable in the client's cache, if a server has it; the
// caller frees that. A download is announced by a note.
struct error *debuginfod_fetch(const struct build_id *id, bool wants_debug, struct notes *notes,
			       char **path);
