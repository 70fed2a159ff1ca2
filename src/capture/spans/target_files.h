// The programs and libraries that a target runs.
#pragma once

#include "capture/target/target.h"

// Both append paths, programs first. Some may not be ELF files.
// For a command that has yet to start: its program, any that its arguments name, and their
// libraries.
void target_files_of_command(char *const *command, string_vector *paths);
void target_files_of_tasks(const struct target *target, string_vector *paths);

// Appends the processes that have the file mapped as code.
void processes_using_file(const char *path, u32_vector *pids);
