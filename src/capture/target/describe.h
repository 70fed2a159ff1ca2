// Makes up the records that the kernel would have given for what was already there.
#pragma once

#include "capture/stages/outbox.h"

struct description {
	bool is_first; // Nothing has been told of the process, so its threads are announced too.
	bool with_data; // Else only mappings of code.
};

// Names, mappings and the command line. Returns false if the process is gone.
bool describe_process(struct outbox *outbox, int32_t pid, struct description how);
void describe_command_line(struct outbox *outbox, int32_t pid);
// For a command that has yet to exec.
void describe_command(struct outbox *outbox, int32_t pid);
void describe_cgroups(struct outbox *outbox);
void describe_bpf_programs(struct outbox *outbox);

// One line of /proc/PID/maps. The path points into the line.
bool describe_parse_mapping(char *line, struct mapping_record *out);
