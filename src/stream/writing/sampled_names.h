// Collects the names of the functions that a file's samples are in, so that the file can carry
// them.
#pragma once

#include "model/sample.h"

struct sampled_names;

// Frames, and those without a name, are counted in `health`.
struct sampled_names *sampled_names_create(struct health *health);
void sampled_names_destroy(struct sampled_names *names);

void sampled_names_add(struct sampled_names *names, const struct sample *sample);
// Appends SYMBOLS records for the functions that are new since the last call. The `last` call looks
// once more for generated code, which some runtimes name only as they exit.
void sampled_names_encode(struct sampled_names *names, bool last, struct buffer *out);
// Appends what is left to tell of a binary that is about to be freed.
// Returns whether it was sampled.
bool sampled_names_forget(struct sampled_names *names, struct binary *binary, struct buffer *out);
// Lists the sampled binaries that have a build id in the recording.
void sampled_names_list_binaries(const struct sampled_names *names, struct recording *recording);
