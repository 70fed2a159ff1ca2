// The build ids in a recording, for `buildid-list`.
#pragma once

#include "stream/pipeline.h"

// A line for each binary that has one: the id and the path. It runs the pipeline, unless the
// file's header has the answer.
struct error *build_ids_print(FILE *out, struct pipeline *pipeline, bool only_sampled);
