// What the hardware adds to a sample, as `script` prints it.
#pragma once

#include "model/sample.h"

// perf's name for a register of this number, or "unknown".
const char *register_name(enum arch arch, unsigned number);

void registers_put(struct buffer *out, enum arch arch, const struct sample_regs *regs);
// In the form that one of the FIELD_BRSTACK* in `fields` asks for.
void branches_put(struct buffer *out, const struct sample *sample, uint32_t fields);
void data_source_put(struct buffer *out, uint64_t data_src);
void page_size_put(struct buffer *out, uint64_t size); // "4K", or "N/A".
const char *branch_type_name(uint8_t type); // "" if it is not known.
