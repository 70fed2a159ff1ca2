// The options that say how code is annotated, for `annotate`, `report` and `top`.
#pragma once

#include "base/options.h"

// Include it with ARG_TABLE at the offset of a struct code_style.
extern const struct option_spec code_options[];
