// Finds and follows the files in which one process names its generated code.
#pragma once

#include "binary/jit/jit_names.h"
#include "binary/search/search_path.h"

struct jit;

struct jit *jit_create(struct search_path *search, int32_t pid);
void jit_destroy(struct jit *jit);

void jit_set_dump(struct jit *jit, const char *path);
void jit_add_recorded(struct jit *jit, const struct symbol *symbol, uint64_t time_ns);
// The names, read first if need be. For a running process they are at most a few milliseconds old.
const struct jit_names *jit_names(struct jit *jit);
// Appends the code of a function that the jitdump has, from an offset in it on.
struct error *jit_read_code(struct jit *jit, uint64_t offset, size_t size, struct buffer *out);
