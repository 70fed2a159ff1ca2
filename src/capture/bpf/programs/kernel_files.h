// What the programs use of the kernel's files and sockets; see kernel.h.
#pragma once

#include "kernel.h"

enum {
	S_IFMT = 0170000,
	S_IFIFO = 0010000,
	S_IFSOCK = 0140000,
	PIPEFS_MAGIC = 0x50495045,
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	RCV_SHUTDOWN = 1,
	POLLIN = 1,
};

struct pollfd {
	int32_t fd;
	int16_t events, revents;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	uint32_t len;
	const char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	struct super_block *i_sb;
};

struct counter {
	int64_t counter;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
	struct counter f_count; // Until Linux 6.12; then the next, which counts from 0.
	struct {
		struct counter refcnt;
	} f_ref;
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct {
		int counter;
	} count;
	struct fdtable *fdt;
};

struct pipe_inode_info {
	unsigned head, tail, writers;
};

struct eventfd_ctx {
	uint64_t count;
};

struct timerfd_ctx {
	uint64_t ticks;
};

struct list_head {
	struct list_head *next;
};

struct eventpoll {
	struct list_head rdllist;
};

struct epitem {
	struct list_head rdllink;
	struct {
		struct file *file;
	} ffd;
};

struct in6_addr {
	uint8_t bytes[16];
};

struct sock_common {
	uint32_t skc_daddr, skc_rcv_saddr;
	uint16_t skc_dport, skc_num, skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	struct {
		uint32_t qlen;
	} sk_receive_queue;
	uint32_t sk_ack_backlog, sk_max_ack_backlog;
	uint8_t sk_shutdown;
	struct pid *sk_peer_pid;
};

struct socket {
	struct sock *sk;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len; // With the two bytes of the family.
	struct sockaddr_un name[];
};

struct unix_sock {
	struct unix_address *addr;
	struct unix_sock *peer;
};

#pragma clang attribute pop

#define CONTAINER_OF(pointer, type, member) \
	((type *)((char *)(pointer)-bpf_core_field_offset(type, member)))
