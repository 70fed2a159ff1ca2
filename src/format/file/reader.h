// Reads perf.data in any of its forms.
#pragma once

#include "base/notes.h"
#include "format/source.h"

// `path` is a file, a FIFO, a folder made by --threads, or "-" for standard input. `force` waives
// the ownership rule. Records come in file order, with compressed ones unpacked after the record
// that held them. Those that describe the recording are applied to it, and handed out as well.
// A sample always has its event. The events and the host are known once this returns, in pipe mode
// too, unless the producer describes them late.
// A file that is cut short ends early with a note, and sets health.cut_short.
struct error *reader_open(const char *path, bool force, struct notes *notes, struct source **out);
