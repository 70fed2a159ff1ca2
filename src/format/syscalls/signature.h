// What a system call is called, and what its arguments mean. A recording carries the signatures of
// its calls, so it reads the same on any machine.
#pragma once

#include "format/records/record.h"
#include "format/syscalls/call_layout.h"

// The values of both are stored in files: add to the end.
enum parameter_role {
	ROLE_NUMBER,
	ROLE_HEX,
	ROLE_OCTAL,
	ROLE_DESCRIPTOR,
	// The rest are pointers.
	ROLE_PATH,
	ROLE_STRING,
	ROLE_WORDS, // As argv.
	ROLE_SENT, // Data, whose size is the next argument.
	ROLE_RECEIVED, // Data, whose size is the result.
	ROLE_RECEIVED_TEXT,
	ROLE_ADDRESS, // A struct sockaddr, whose size is the next argument.
	ROLE_RECEIVED_ADDRESS, // The same, where the next argument points to the size.
	ROLE_STRUCT,
	ROLE_GROWING_STRUCT, // The next argument says how much of it the program knows.
	ROLE_DESCRIPTOR_PAIR,
};
enum result_role {
	RESULT_NUMBER,
	RESULT_ADDRESS,
	RESULT_OPENED, // A descriptor for the path that the call was given.
	RESULT_ACCEPTED, // A descriptor for a peer.
	RESULT_CHILD, // The call returns in the new task too.
	RESULT_NONE, // It never returns.
};

// A name for a value of the bits under a mask: a flag, or one of a field's values.
struct named_value {
	char *name;
	uint64_t mask, value;
	uint8_t unused_arguments; // A bit for each that the call then ignores.
};

struct parameter;
typedef VECTOR(struct parameter) parameter_vector;

struct parameter {
	char *name;
	enum parameter_role role;
	uint8_t size; // So many bytes of the value count.
	bool is_signed;
	uint16_t offset; // Of a member in its struct.
	VECTOR(struct named_value) names;
	parameter_vector members; // Of the struct that it points to, nested ones flattened.
};

struct signature {
	int64_t number;
	char *name;
	bool is_described; // Otherwise its parameters are not known.
	enum result_role result;
	parameter_vector parameters;
};

void parameter_deinit(struct parameter *parameter);
void signature_destroy(struct signature *signature); // Accepts NULL.
DEFINE_RELEASE(signature)

// For a call of which only the number is known.
struct signature *signature_make_up(int64_t number);

// The part of a register or a word that a parameter uses.
static inline uint64_t parameter_bits(const struct parameter *parameter, uint64_t word)
{
	return parameter->size >= sizeof word ? word :
						word & ((UINT64_C(1) << 8 * parameter->size) - 1);
}

void signature_encode(const struct signature *signature, struct buffer *out); // A whole record.
struct signature *signature_decode(const struct record *record); // NULL if it is damaged.
