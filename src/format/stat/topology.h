// Where each CPU sits, in the sections of a file's header.
#pragma once

#include "format/recording.h"
#include "format/stat/count_table.h"

// Only sockets, dies, cores and clusters.
void topology_write_places(struct recording *recording, const struct count_table *table);
void topology_write(struct recording *recording, const struct count_table *table);
void topology_read(const struct recording *recording, struct count_table *table);
