/* A mostly idle server. One request in 200 takes 50 ms and the others 1 ms.
 * start: ./puzzle 100000
 * run: -p $PID --duration 1500ms
 * answer: retry_backoff
 * answer: \b5\d(\.\d+)? ?ms */
#include "puzzle.h"

static int requests[2], count;

NOINLINE static void parse_request(void) { burn(300); }
NOINLINE static void render_reply(void) { burn(700); }
NOINLINE static void retry_backoff(void) { usleep(50000); burn(1); }

NOINLINE static void handle_request(int id)
{
	parse_request();
	if (id % 200 == 199)
		retry_backoff();
	render_reply();
	burn(1);
}

NOINLINE static void accept_loop(void)
{
	for (int id = 0; id < count && write(requests[1], &id, sizeof id) > 0; id++)
		usleep(2000);
	close(requests[1]);
}

NOINLINE static void *serve(void *index)
{
	if (!index)
		accept_loop();
	for (int id; read(requests[0], &id, sizeof id) > 0;)
		handle_request(id);
	return NULL;
}

int main(int argc, char **argv)
{
	count = argc > 1 ? atoi(argv[1]) : 1400;
	if (pipe(requests))
		return 1;
	in_threads(5, serve);
}
