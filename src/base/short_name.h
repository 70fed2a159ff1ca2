// Function names as a person would say them.
#pragma once

#include "base/buffer.h"

// Appends a demangled name with "<>" for each list of template arguments, and otherwise whole.
void name_fold_templates(struct buffer *out, const char *name);

// A demangled name without its template arguments, parameters, package path, symbol version or
// compiler's suffix: "shop::Ledger::rank", "Sender::send", "http.(*conn).serve", "Arrays.sort".
// Two functions may get the same one. The caller frees it.
NEVER_NULL char *short_name(const char *name);
