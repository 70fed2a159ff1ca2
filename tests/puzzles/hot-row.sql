/* Eight PostgreSQL clients update one row and think while they hold it. dwell is given the postmaster's pid alone.
 * needs: $POSTGRES/pgbench
 * build: install -d -o postgres data && $AS_POSTGRES $POSTGRES/initdb --no-sync data
 * build: echo 'create table stock as select 1 n;' | $AS_POSTGRES $POSTGRES/postgres --single -D data postgres
 * start: $AS_POSTGRES $POSTGRES/postgres -D data -k $PWD -c listen_addresses=
 * until: $POSTGRES/pg_isready -h $PWD
 * start: $POSTGRES/pgbench -h $PWD -U postgres -n -c 8 -T 10 -f $SOURCE postgres
 * until: [ $(wc -w </proc/$PID/task/$PID/children) -ge 13 ]
 * run: -p $PID --duration 700ms
 * answer: ProcSleep|LockAcquire|XactLockTableWait|heap_update|ExecUpdate|heap_lock_tuple
 * forbid: blocked throughout|in postgres\+0x */
begin;
update stock set n = n + 1;
\sleep 2 ms
commit;
