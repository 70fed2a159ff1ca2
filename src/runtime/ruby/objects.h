// Reads the names that Ruby keeps in objects. Each function appends to `out`, and is false if the
// memory cannot be read or holds something else.
#pragma once

#include "runtime/ruby/layout.h"
#include "runtime/target_memory.h"

struct ruby_heap {
	const struct ruby_config *config;
	struct target_memory *memory;
};

bool ruby_put_string(const struct ruby_heap *heap, uint64_t string, struct buffer *out);
bool ruby_put_symbol(const struct ruby_heap *heap, uint64_t id, struct buffer *out);
// An iseq's file: its real path, if it has one.
bool ruby_put_path(const struct ruby_heap *heap, uint64_t path, struct buffer *out);
// What stands before the name of a method with this owner: "Array#" or "File.". An owner that has
// no name, such as an ordinary object's singleton class, adds nothing.
void ruby_put_qualifier(const struct ruby_heap *heap, uint64_t owner, struct buffer *out);
