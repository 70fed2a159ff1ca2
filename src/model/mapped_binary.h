// Between mapping records and binaries: what a recorded path stands for, and back.
#pragma once

#include "binary/binary_set.h"
#include "model/address_space.h"

// The binary is NULL if the record maps no code.
struct mapping mapping_from_record(struct binary_set *binaries,
				   const struct mapping_record *record);
struct mapping mapping_from_ksymbol(struct binary_set *binaries,
				    const struct ksymbol_record *record);
// A kernel that no record has described. It covers every address.
struct mapping mapping_of_unrecorded_kernel(struct binary_set *binaries, bool in_guest,
					    int32_t pid);

// A record that gives this mapping again, in process `pid`. Its strings last until `path` changes.
void mapping_to_record(const struct mapping *mapping, int32_t pid, struct buffer *path,
		       struct side_record *out);

// Adds a binary of the host to the recording's build ids. False if it has none, or is there
// already.
bool recording_list_binary(struct recording *recording, struct binary *binary);
