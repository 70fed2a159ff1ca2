// The generated code of one process, as a kind of binary. It finds and follows the files in which
// the process names that code.
#pragma once

struct binary;

void jit_set_dump(struct binary *binary, const char *path);
