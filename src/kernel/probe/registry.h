// The probes that the kernel has, in tracefs's kprobe_events and uprobe_events.
#pragma once

#include "base/buffer.h"
#include "kernel/system/tracefs.h"

// One line of those files. The sites of one event share a group and a name.
struct probe {
	bool is_user, is_return;
	char *group, *name;
	char *location; // "tcp_sendmsg+4", "_text+1200", "/bin/sh:0x4290".
	char *arguments; // "size=%dx:u64 $retval"; may be empty.
	char *place; // For people: "sell:3@shop.c in /bin/shop". NULL until someone works it out.
};
typedef VECTOR(struct probe) probe_vector;
void probes_deinit(probe_vector *probes); // Usable as a guard.

void probe_put_definition(struct buffer *out, const struct probe *probe); // Without a line end.
bool probe_same_event(const struct probe *a, const struct probe *b);

struct error *probes_read(const struct tracefs *tracefs, probe_vector *probes); // Appends.
// Adds all of them, or none.
struct error *probes_add(const struct tracefs *tracefs, const probe_vector *probes);
// Removes the probe's event, with all its sites.
struct error *probe_remove(const struct tracefs *tracefs, const struct probe *probe);
