// SPDX-License-Identifier: GPL-2.0
/* Instructions spent on verbs that succeed, and on the data path. */
#include "bench.h"
#include "lib/objects.h"
#include "lib/qp.h"

#define ROUNDS 20000
#define QPS 2001

/*
 * So many of a loop's objects stay, as a job's do. Otherwise the cost of a round
 * differs by 2% between boots.
 */
#define KEPT 100

static struct rt_dev rxe = { RT_RXE(1) };
static struct rt_parents parents;

static void report_mean(const char *name, long long start)
{
	printf("%s %.1f\n", name, (double)(now() - start) / ROUNDS);
}

static void registration(void)
{
	long long start = now();

	for (int i = 0; i < ROUNDS; i++) {
		struct ibv_mr *mr = rt_create(&parents, RDMA_NLDEV_CMD_RES_MR_GET);

		if (!mr || (i % (ROUNDS / KEPT) && ibv_dereg_mr(mr)))
			err(1, "registration");
	}
	report_mean("reg_dereg_mr", start);
}

static void data_path(void)
{
	static char memory[2][4096];
	struct rt_pair pair;
	struct ibv_mr *mr;
	long long start;

	mr = ibv_reg_mr(parents.pd, memory, sizeof(memory),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!mr || rt_pair_create(&pair, &rxe, parents.pd))
		err(1, "connecting");

	start = now();
	for (int i = 0; i < ROUNDS; i++)
		if (rt_post_send(pair.qp[0], IBV_WR_RDMA_WRITE, memory[0], 4096,
				 mr->lkey, memory[1], mr->rkey) ||
		    rt_poll(pair.cq[0]))
			errx(1, "write %d failed", i);
	report_mean("write_4096_bytes", start);

	start = now();
	for (int i = 0; i < ROUNDS; i++)
		if (rt_post_recv(pair.qp[1], memory[1], 64, mr->lkey) ||
		    rt_post_send(pair.qp[0], IBV_WR_SEND, memory[0], 64, mr->lkey,
				 NULL, 0) ||
		    rt_poll(pair.cq[0]) || rt_poll(pair.cq[1]))
			errx(1, "send %d failed", i);
	report_mean("send_64_bytes", start);

	rt_pair_destroy(&pair);
	ibv_dereg_mr(mr);
}

static long long lap(long long *start)
{
	long long before = *start;

	*start = now();
	return *start - before;
}

/* Connecting is three modifies. One that changes nothing shows the overhead most. */
static void life_of_a_qp(void)
{
	static long long create[QPS], connect[QPS], modify[QPS], destroy[QPS];

	for (int i = 0; i < QPS; i++) {
		long long start = now();
		struct ibv_qp *qp = rt_create_qp(parents.pd, parents.cq, NULL, 1);

		create[i] = lap(&start);
		if (!qp || rt_connect(&rxe, qp, qp->qp_num))
			err(1, "connecting");
		connect[i] = lap(&start);
		if (rt_set_state(qp, IBV_QPS_RTS))
			err(1, "modifying");
		modify[i] = lap(&start);
		if (i % (QPS / KEPT) && ibv_destroy_qp(qp))
			err(1, "destroying");
		destroy[i] = lap(&start);
	}
	printf("create_qp %lld\n", typical(create, QPS));
	printf("connect_qp %lld\n", typical(connect, QPS));
	printf("modify_qp %lld\n", typical(modify, QPS));
	printf("destroy_qp %lld\n", typical(destroy, QPS));
}

int main(void)
{
	require_device(&rxe);
	if (rt_parents_open(&parents, &rxe))
		err(1, "%s", rxe.name);

	registration();
	data_path();
	life_of_a_qp();
	return 0;
}
