// Tells what an open file is: its path, or its peer.
//
// Nothing is locked, and every read is one that may fail. Kernel pointers are passed as numbers,
// which is all that a VERIFIED_ONCE function takes.
#pragma once

#include "kernel_files.h"
#include "rings.h"

// Operands lie in the arena, unless the program has other memory for them.
#ifndef operand_memory_at
#define operand_memory_at arena_at
#endif

enum { MAX_PATH_STEPS = 64 };

INLINE struct file *file_at(struct task_struct *task, int32_t fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;
	if ((uint32_t)fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + fd);
	return file;
}

// A call holds a reference to its file, if other threads could close the descriptor. A file without
// one has taken the number since, unless the thread was alone for the whole of its wait.
INLINE bool is_held_by_call(struct task_struct *task, struct file *file, uint64_t began_ns)
{
	int64_t references = bpf_core_field_exists(file->f_count) ?
				     BPF_CORE_READ(file, f_count.counter) :
				     BPF_CORE_READ(file, f_ref.refcnt.counter) + 1;
	if (references > 1)
		return true;
	const struct thread *thread = thread_find(task);
	return BPF_CORE_READ(task, files, count.counter) == 1 &&
	       (!thread || thread->sibling_exit_ns < began_ns);
}

// A path is put together from its end.
struct path_builder {
	struct dentry *dentry, *root;
	struct mount *mount, *root_mount;
	uint64_t text; // Its offset in the arena.
	uint64_t start;
	bool is_whole;
};

static long prepend_name(uint32_t step, struct path_builder *path)
{
	struct dentry *dentry = path->dentry;
	struct mount *mount = path->mount;
	if (dentry == path->root && mount == path->root_mount)
		return path->is_whole = true;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		path->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		path->mount = BPF_CORE_READ(mount, mnt_parent);
		return path->is_whole = path->mount == mount;
	}
	uint64_t length = BPF_CORE_READ(dentry, d_name.len);
	char *out = operand_memory_at(path->text + path->start - length - 1);
	barrier_var(length);
	if (!out || length >= OPERAND_TEXT_SIZE || length >= path->start ||
	    bpf_probe_read_kernel(out + 1, length, BPF_CORE_READ(dentry, d_name.name)))
		return 1;
	*out = '/';
	path->dentry = BPF_CORE_READ(dentry, d_parent);
	// What is in no folder, such as "[eventfd]", goes without the slash.
	path->is_whole = path->dentry == dentry;
	// Newer kernels verify step after step until what they know of an offset stops changing.
	path->start = opaque(path->start - length - !path->is_whole);
	return path->is_whole;
}

INLINE void describe_path(struct fs_struct *fs, struct file *file, struct operand *out,
			  uint64_t out_offset)
{
	struct path_builder path = {
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.mount = CONTAINER_OF(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt),
		.root = BPF_CORE_READ(fs, root.dentry),
		.root_mount = CONTAINER_OF(BPF_CORE_READ(fs, root.mnt), struct mount, mnt),
		.text = out_offset + __builtin_offsetof(struct operand, text),
		.start = opaque(OPERAND_TEXT_SIZE),
	};
	bpf_loop(MAX_PATH_STEPS, prepend_name, &path, 0);
	out->kind = OPERAND_PATH;
	out->path.start = path.start;
	out->path.is_whole = path.is_whole;
}

INLINE void describe_inet(struct sock_common *sock, bool is_v6, struct operand *out)
{
	uint16_t peer_port = __builtin_bswap16(BPF_CORE_READ(sock, skc_dport));
	const void *address = peer_port ? &sock->skc_daddr : &sock->skc_rcv_saddr;
	if (is_v6 && bpf_core_field_exists(sock->skc_v6_daddr))
		address = peer_port ? &sock->skc_v6_daddr : &sock->skc_v6_rcv_saddr;
	out->kind = OPERAND_INET;
	out->inet.is_v6 = is_v6;
	out->inet.is_local = !peer_port;
	// An accepted socket is a copy of its listener, with the length of that one's queue.
	out->peer_is_server = peer_port && !BPF_CORE_READ((struct sock *)sock, sk_max_ack_backlog);
	out->inet.port = peer_port ?: BPF_CORE_READ(sock, skc_num);
	bpf_probe_read_kernel(out->inet.address, sizeof out->inet.address, address);
}

// A pair of sockets has no address, and the kernel has its maker for the peer of both.
INLINE void describe_unix(struct sock *sock, struct operand *out)
{
	struct unix_sock *own = (void *)sock, *peer = BPF_CORE_READ(own, peer);
	struct unix_address *address = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(own, addr);
	uint64_t length = BPF_CORE_READ(address, len) - 2;
	barrier_var(length);
	if (length > sizeof address->name->sun_path ||
	    bpf_probe_read_kernel(out->text, length, (char *)address->name + 2))
		return;
	out->kind = OPERAND_UNIX;
	out->unix_socket.length = length;
	out->peer_is_server = !BPF_CORE_READ(own, addr);
	struct pid *pid = peer ? BPF_CORE_READ(sock, sk_peer_pid) : NULL;
	struct hlist_node *link = BPF_CORE_READ(pid, tasks[0].first);
	struct task_struct *task = CONTAINER_OF(link, struct task_struct, pid_links);
	out->unix_socket.pid = link ? visible_number(pid) : 0;
	BPF_CORE_READ_STR_INTO(&out->unix_socket.comm, task, comm);
}

// `out_offset` is that of a struct operand in the arena. Paths begin at the root in `fs`.
VERIFIED_ONCE int describe_file(uint64_t fs_address, uint64_t file_address, uint64_t out_offset)
{
	struct file *file = (void *)file_address;
	struct operand *out = operand_memory_at(out_offset);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	if (!out || !inode)
		return 0;
	out->inode = BPF_CORE_READ(inode, i_ino);
	if (BPF_CORE_READ(inode, i_sb, s_magic) == PIPEFS_MAGIC) {
		out->kind = OPERAND_PIPE;
	} else if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFSOCK) {
		describe_path((void *)fs_address, file, out, out_offset);
	} else {
		struct socket *socket = BPF_CORE_READ(file, private_data);
		struct sock *sock = BPF_CORE_READ(socket, sk);
		uint16_t family = BPF_CORE_READ(sock, __sk_common.skc_family);
		out->kind = OPERAND_SOCKET;
		if (family == AF_INET || family == AF_INET6)
			describe_inet((void *)sock, family == AF_INET6, out);
		else if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
			describe_unix(sock, out);
	}
	return 0;
}

// Whether a read would not block. False for kinds of files that are not known here.
VERIFIED_ONCE int file_is_readable(uint64_t file_address)
{
	struct file *file = (void *)file_address;
	void *state = BPF_CORE_READ(file, private_data);
	unsigned type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK) {
		struct sock *sock = BPF_CORE_READ((struct socket *)state, sk);
		return (BPF_CORE_READ(sock, sk_receive_queue.qlen) |
			BPF_CORE_READ(sock, sk_ack_backlog) |
			(BPF_CORE_READ(sock, sk_shutdown) & RCV_SHUTDOWN)) != 0;
	}
	if (type == S_IFIFO) {
		struct pipe_inode_info *pipe = state;
		return BPF_CORE_READ(pipe, head) != BPF_CORE_READ(pipe, tail) ||
		       !BPF_CORE_READ(pipe, writers);
	}
	uint64_t name = 0;
	bpf_probe_read_kernel(&name, sizeof name, BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (name == *(const uint64_t *)"[eventfd" && bpf_core_type_exists(struct eventfd_ctx))
		return BPF_CORE_READ((struct eventfd_ctx *)state, count) != 0;
	if (name == *(const uint64_t *)"[timerfd" && bpf_core_type_exists(struct timerfd_ctx))
		return BPF_CORE_READ((struct timerfd_ctx *)state, ticks) != 0;
	return false;
}

// The first on the ready list, which was empty when the wait began; or NULL.
INLINE struct file *epoll_first_ready(struct file *file)
{
	struct eventpoll *epoll = BPF_CORE_READ(file, private_data);
	struct list_head *first = BPF_CORE_READ(epoll, rdllist.next);
	struct epitem *item = CONTAINER_OF(first, struct epitem, rdllink);
	return first == &epoll->rdllist ? NULL : BPF_CORE_READ(item, ffd.file);
}
