// The Firefox Profiler's "processed" format, which profiler.firefox.com opens.
#pragma once

#include "view/export/export_data.h"

// A file there has one kind of weight: running and waiting time together, or else the main event.
bool firefox_includes(const struct profile *profile, const struct profile_event *event);
void firefox_write(FILE *out, const struct export_data *data);
