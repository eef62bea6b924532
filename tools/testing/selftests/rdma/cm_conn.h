/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes links, IDs and connections for the rdma_cm tests. Unless a helper returns
 * a status, an error in it ends the test as a failure.
 */
#ifndef CM_CONN_H
#define CM_CONN_H

#include <rdma/rdma_cma.h>
#include <sys/types.h>

#include "cm_files.h"

/* A dummy netdev: what is sent to another address of its subnet vanishes. */
struct cm_link {
	const char *driver;	/* NULL for no RDMA device */
	const char *link_type;
	const char *dev;
	const char *file;
	const char *ndev;
	const char *ip;
	const char *second_ip;
	const char *absent_ip;
	const char *ip6;
	const char *link_local;
};

extern const struct cm_link cm_rxe, cm_siw, cm_plain;

void cm_require_files(void);
void cm_add_link(const struct cm_link *link);
void cm_del_link(const struct cm_link *link);
void cm_add_links_until_exit(void);
void cm_set_absent_mac(const struct cm_link *link, int last_byte);
unsigned long cm_netns(void);

bool cm_in_child(pid_t *pid);
int cm_reap(pid_t pid);

/* The result is valid for the next three calls. */
struct sockaddr *cm_addr(const char *ip, int port);

struct rdma_cm_id *cm_new_id(enum rdma_port_space ps);
void cm_destroy_id(struct rdma_cm_id *id);
struct rdma_cm_id *cm_bind(const char *ip, int port);
struct rdma_cm_id *cm_listen(const char *ip, int port, int backlog);
struct rdma_cm_id *cm_expect(struct rdma_cm_id *id, enum rdma_cm_event_type type);
struct rdma_cm_id *cm_resolve(enum rdma_port_space ps, const char *ip, int port);
int cm_try_connect(struct rdma_cm_id *id);
struct rdma_cm_id *cm_connect(const char *ip, int port);
struct rdma_cm_id *cm_accept(struct rdma_cm_id *listener, struct rdma_cm_id *client);
int cm_src_port(struct rdma_cm_id *id);

bool cm_have_nvme(void);
pid_t cm_start_nvme_connect(const char *ip, int port);

#endif /* CM_CONN_H */
