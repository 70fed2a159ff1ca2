/* Three back ends are asked through one helper, and one of them is slow.
 * start: ./puzzle users.sock 0
 * start: ./puzzle prices.sock 60
 * start: ./puzzle stock.sock 0
 * until: [ $(grep -cE ' 00010000 .* (users|prices|stock).sock$' /proc/net/unix) -ge 3 ]
 * first: prices\.sock
 * forbid: users\.sock|stock\.sock */
#include "puzzle.h"
#include <sys/socket.h>
#include <sys/un.h>

NOINLINE static void ask(int fd)
{
	if (write(fd, "?", 1) != 1 || read(fd, &(char){ 0 }, 1) != 1)
		exit(1);
}

int main(int argc, char **argv)
{
	const char *names[] = { "users.sock", "prices.sock", "stock.sock" };
	struct sockaddr_un address = { AF_UNIX };
	int fds[3];
	for (int i = 0; i < 3; i++) {
		fds[i] = socket(AF_UNIX, SOCK_STREAM, 0);
		strcpy(address.sun_path, argc > 2 ? argv[1] : names[i]);
		if (argc > 2) {
			if (bind(fds[i], (void *)&address, sizeof address) || listen(fds[i], 1))
				return 1;
			int client = accept(fds[i], NULL, NULL);
			for (char byte; read(client, &byte, 1) > 0 && !usleep(1000 * atoi(argv[2]));)
				if (write(client, &byte, 1) != 1)
					break;
			return 0;
		}
		if (connect(fds[i], (void *)&address, sizeof address))
			return 1;
	}
	for (int round = 0; round < 18; round++)
		ask(fds[round % 3]);
}
