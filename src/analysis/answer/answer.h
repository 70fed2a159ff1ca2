// The answer to "why is it slow?". docs/answer.md has the rules, and each has a file here.
#pragma once

#include "analysis/answer/parallelism.h"
#include "analysis/answer/requests.h"
#include "analysis/answer/subject.h"

enum { MAX_CONCLUSIONS = 4, MAX_FINDINGS = 20 };

enum conclusion_kind {
	CONCLUSION_DEADLOCK,
	CONCLUSION_STUCK, // A finding of a target in which nothing moved.
	CONCLUSION_SLOWEST_PROCESS, // As in a build.
	CONCLUSION_SLOW_REQUESTS,
	CONCLUSION_UNSAMPLED,
	CONCLUSION_SHARE, // A finding, as a share of the subject's time.
	CONCLUSION_IMBALANCE,
	CONCLUSION_SERIAL_PHASE,
	CONCLUSION_GARBAGE_COLLECTION,
	CONCLUSION_KIND_COUNT,
};

// One line of the answer.
struct conclusion {
	enum conclusion_kind kind;
	const struct finding *finding; // What it is mainly about; NULL for unsampled time.
	// The other end of a wait: what held the finding up, or who queued for it. Zeroed if none.
	struct finding holder, queue;
};

// It points into itself, so it must not be moved.
struct answer {
	struct evidence evidence;
	struct subject subject;
	finding_vector findings; // Of the subject's time, the most telling first.
	uint64_t total_ns; // All of that time.
	finding_vector deadlock;
	struct requests requests;
	struct parallelism parallelism;
	// Garbage collection, if it took much: its part of all CPU time, and where the program's
	// own code set it off, or else the threads that did most of it.
	double collection_percent;
	struct finding collection;
	// The longest lived of the processes that have the first finding's name, and how many do.
	uint32_t slowest_process;
	size_t namesakes;
	// The name of the threads that ran most, or NULL, and their part of all CPU time.
	const char *busiest_name;
	double busiest_percent;

	struct conclusion conclusions[MAX_CONCLUSIONS];
	size_t conclusion_count;
	bool *idle; // For each profile thread: it did next to nothing, and nothing waited for it.
	size_t idle_threads;
};

// The profile must have stacks, wakers and its timeline.
void answer_find(const struct profile *profile, struct answer *out);
void answer_deinit(struct answer *answer); // Usable as a guard.
