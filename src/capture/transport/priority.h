// Keeping the recorder ahead of a target that has far more busy threads than the machine has CPUs.
// Each applies to the calling thread, as far as the user is allowed, and never fails.
#pragma once

// For a thread that does little, but must do it at once.
void priority_make_urgent(void);
// For a thread that does real work; those that it starts inherit this. Returns the earlier nice
// value, for priority_restore.
int priority_raise(void);
void priority_restore(int nice);
