// pprof's format, which `go tool pprof`, Pyroscope and Parca read. `out` must compress it.
#pragma once

#include "view/export/collection.h"

void pprof_write(FILE *out, const struct collection *collection);
