// What dwell can do, by the names of the options with which perf is built.
#pragma once

#include <stdbool.h>

struct build_feature {
	const char *name, *macro;
	bool is_present;
};

extern const struct build_feature build_features[]; // Ends in a zeroed row.

// Front ends such as Hotspot look for this line, to the space, before they offer a feature.
void build_feature_print(const struct build_feature *feature, bool with_macro);
