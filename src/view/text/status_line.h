// One line on standard error that shows a running capture's time, samples and loss.
#pragma once

#include "stream/sink.h"

struct status_line {
	struct sink sink; // Give it the capture's rounds.
	const struct recording *recording;
	bool drawn;
};

void status_line_init(struct status_line *line, const struct recording *recording);
void status_line_deinit(struct status_line *line); // Erases it. Accepts a zeroed one.
