// Made by tools/php_layouts.py. The same holds on x86-64 and arm64.
#include "runtime/php/layout.h"

// clang-format off
const struct php_version php_versions[] = {
	{ "API20220829,NTS", { .globals_call = 488, .function_source = 152,
	  .function_oplines = 88, .function_opline_count = 80 } }, // 8.2
	{ "API20240924,NTS", { .globals_call = 488, .function_source = 168,
	  .function_oplines = 104, .function_opline_count = 96 } }, // 8.4
	{ 0 },
};
