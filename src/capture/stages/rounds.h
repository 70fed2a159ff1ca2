// The stage that spaces the rounds, and brings the recording's health up to date before each.
#pragma once

#include "capture/stages/feed.h"
#include "capture/supervisor.h"

// What each counts goes into the health. They must be set by the time of the first item.
struct health_sources {
	struct feed *feed;
	struct readers *readers;
	struct supervisor *supervisor;
};

struct stage *rounds_create(const struct health_sources *sources, struct recording *recording,
			    uint64_t start_ns, struct stage *next);

void health_sources_read(const struct health_sources *sources, struct capture_health *health);
