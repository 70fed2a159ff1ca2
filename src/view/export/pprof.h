// pprof's format, which `go tool pprof`, Pyroscope and Parca read. `out` must compress it.
#pragma once

#include "view/export/export_data.h"

void pprof_write(FILE *out, const struct export_data *data);
