<?php
/* A page asks its database once for each row. No answer is slow, but there are 400 of them.
 * needs: php
 * build: true
 * start: php $SOURCE serve
 * until: [ -s port ]
 * run: -- php $SOURCE
 * first: load_author
 * answer: 127\.0\.0\.1:{port}
 * forbid: load_posts */
function query($db) {
    fwrite($db, "select\n");
    return fgets($db);
}

function load_posts($db) { return query($db); }

function load_author($db) { return query($db); }

function render_page($db) {
    load_posts($db);
    for ($row = 0; $row < 400; $row++)
        load_author($db);
}

if ($argc > 1) {
    $listener = stream_socket_server("tcp://127.0.0.1:0");
    file_put_contents("port", explode(":", stream_socket_get_name($listener, false))[1]);
    while ($client = stream_socket_accept($listener, -1))
        while (fgets($client)) {
            usleep(1500);
            fwrite($client, "row\n");
        }
} else {
    $port = file_get_contents("port");
    echo "truth port $port\n";
    render_page(stream_socket_client("tcp://127.0.0.1:$port"));
}
