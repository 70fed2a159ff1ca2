// Whose code a function is, told by where it comes from: its binary, source path and namespace.
#pragma once

#include "model/sample.h"

// In rising order of what it tells a user about their program.
enum code_origin {
	ORIGIN_NONE, // The kernel, or an address where nothing was mapped.
	ORIGIN_RUNTIME, // libc and the standard libraries of languages.
	ORIGIN_LIBRARY, // Installed with the system or by a package manager.
	ORIGIN_OWN,
};

struct code_source {
	enum frame_kind kind;
	const char *binary_path; // NULL where nothing was mapped.
	const char *function; // Demangled. May be NULL.
	const char *file; // Of the source. May be NULL.
};

enum code_origin code_origin(const struct code_source *source);
// For the function that holds a frame's code, by its binary and symbol alone.
enum code_origin frame_origin(const struct frame *frame);
