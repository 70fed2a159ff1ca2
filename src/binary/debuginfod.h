// Fetches files by build id from the servers in DEBUGINFOD_URLS. Without that variable it does
// nothing, and its library is never loaded.
#pragma once

#include "base/notes.h"
#include "format/build_id.h"

// The path of the debug file or the executable in the client's cache, or NULL. The caller frees it.
char *debuginfod_fetch(const struct build_id *id, bool wants_debug, struct notes *notes);
