// --control: another program steers the measurement by lines of text, in perf's protocol.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum control_command {
	CONTROL_NONE, // No whole line has come.
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_UNKNOWN, // Its text is in `last_line`.
};

// A zeroed one is closed.
struct control {
	bool is_open;
	int fd; // To poll; -1 once every writer has gone.
	int ack_fd; // Or -1.
	struct buffer unread;
	char last_line[64];
};

// `spec` is "fd:N[,ACK]" or "fifo:PATH[,ACK]".
struct error *control_open(struct control *control, const char *spec);
void control_close(struct control *control); // Usable as a guard.

enum control_command control_next(struct control *control); // Never blocks.
void control_acknowledge(struct control *control); // Once the command has taken effect.
