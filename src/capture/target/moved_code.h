// Some servers copy their code onto huge pages at the same address, after which /proc shows only
// anonymous memory there. The mappings on either side still tell which file it came from.
#pragma once

#include "format/records/side_records.h"

// If `code` lies where the file that `neighbour` maps has its code, makes it a mapping of that
// file.
void moved_code_restore(struct mapping_record *code, const struct mapping_record *neighbour);
