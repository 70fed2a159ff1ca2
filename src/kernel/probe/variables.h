// A variable at a probe's site, whether DWARF or the kernel's BTF describes it.
#pragma once

#include "kernel/probe/sites.h"

// How the kernel gets at a value: `base` alone, or the memory `offset` bytes from it.
enum fetch_kind {
	FETCH_NONE, // It was optimized away.
	FETCH_VALUE, // "%di", "\5"
	FETCH_MEMORY, // "+8(%di)"
	FETCH_GLOBAL, // "@jiffies+8"; for a file `base` is empty, and the offset is into that.
};

enum { MAX_FETCH = 128 };

struct fetch {
	enum fetch_kind kind;
	char base[MAX_FETCH];
	int64_t offset;
};

// `number` is DWARF's. The kind is FETCH_NONE for a register that the kernel cannot fetch.
struct fetch fetch_from_register(enum arch arch, enum fetch_kind kind, uint64_t number,
				 uint64_t offset);
// Makes the value the base, so that FETCH_MEMORY can follow it. False if that grows too long.
bool fetch_load(struct fetch *fetch);

// A type of either format; `reader` knows which member is set.
struct type {
	const struct type_reader *reader;
	Dwarf_Die die;
	const struct btf *btf;
	uint32_t btf_id;
};

enum type_kind { TYPE_OTHER, TYPE_INTEGER, TYPE_POINTER, TYPE_ARRAY, TYPE_RECORD };

struct type_shape {
	enum type_kind kind;
	uint64_t size;
	bool is_signed;
	struct type element; // Of a pointer or an array.
};

struct type_member {
	const char *name; // NULL if it is anonymous, or a base class.
	struct type type;
	uint64_t bit_offset;
	uint32_t bit_size; // 0 outside a bit field.
};
typedef VECTOR(struct type_member) member_vector;

struct type_reader {
	// Both look through typedefs and qualifiers.
	struct type_shape (*shape)(const struct type *type);
	void (*members)(const struct type *type, member_vector *out);
	void (*put_name)(const struct type *type, struct buffer *out);
};

enum variable_scope { SCOPE_GLOBAL, SCOPE_PARAMETER, SCOPE_LOCAL };

struct variable {
	const char *name;
	enum variable_scope scope;
	struct type type;
	struct fetch fetch;
};
typedef VECTOR(struct variable) variable_vector;

// Appends "NAME=FETCH:TYPE" for an argument that starts at `variable`.
struct error *variable_put_argument(struct buffer *out, const struct variable *variable,
				    const struct probe_argument *argument);
// Whether it is there, and small enough to be fetched whole.
bool variable_is_readable(const struct variable *variable);
