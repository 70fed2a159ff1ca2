/* leaky [ROUNDS [CHURN_BYTES]]: does nothing but allocate. keep_record() leaks, build_reply() asks
 * for far more and frees it all, and split_words() churns small blocks. */
#include "workload.h"

#include <string.h>

enum { RECORD = 1024, WORDS = 80, WORD = 56 };
static void *volatile escaped;

FRAME static void keep_record(void)
{
	memset(escaped = malloc(RECORD), 1, RECORD);
	NO_TAIL_CALL();
}

FRAME static void build_reply(size_t size)
{
	free(escaped = malloc(size));
	NO_TAIL_CALL();
}

FRAME static void split_words(void)
{
	void *words[WORDS];

	for (int i = 0; i < WORDS; i++)
		escaped = words[i] = malloc(WORD);
	for (int i = 0; i < WORDS; i++)
		free(words[i]);
}

int main(int argc, char **argv)
{
	long rounds = argument(argc, argv, 1, 100000), reply = argument(argc, argv, 2, 16000);
	double began = wall();

	for (long i = 0; i < rounds; i++) {
		keep_record();
		split_words();
		build_reply(reply);
	}
	printf("truth keep_record %ld\ntruth split_words %ld\ntruth build_reply %ld\n",
	       rounds * RECORD, rounds * WORDS * WORD, rounds * reply);
	printf("truth wall_s %.4f\n", wall() - began);
}
