// The Firefox Profiler's "processed" format, which profiler.firefox.com opens.
#pragma once

#include "view/export/collection.h"

// A file there has one kind of weight: running and waiting time together, or else the main event.
bool firefox_includes(const struct collection *collection, const struct collection_event *event);
void firefox_write(FILE *out, const struct collection *collection);
