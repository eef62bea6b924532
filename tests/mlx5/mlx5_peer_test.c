// SPDX-License-Identifier: GPL-2.0
/* What only the model can show of peer memory: the state of the mkey, at chosen moments. */
#include "lib/harness.h"
#include "lib/job.h"
#include "lib/memory.h"
#include "peer_fixture.h"

static int do_deregister(void *mr)
{
	return ibv_dereg_mr(mr);
}

static int do_invalidate(void *unused)
{
	return peer_invalidate(0);
}

static int do_register(void *arg)
{
	FIXTURE_DATA(peer) * self = arg;

	self->mr = peer_reg(&self->rig, self->buf, PEER_SIZE);
	return !self->mr;
}

static void start_invalidation(struct __test_metadata *_metadata, struct rt_job *job)
{
	rt_job_start(job, do_invalidate, NULL);
	ASSERT_TRUE(RT_WAIT(peer_stat(PEER_NAME, "num_free_callbacks")));
	EXPECT_FALSE(rt_job_done(job));
	EXPECT_EQ(1, peer_state(0).pins);
}

TEST_F(peer, key_is_never_of_a_pool)
{
	struct ibv_mr *host = peer_reg(&self->rig, rt_map_pages(PEER_SIZE / RT_PAGE), PEER_SIZE);
	__u32 pooled, key;

	ASSERT_NE(NULL, host);
	pooled = host->lkey;
	ASSERT_EQ(0, ibv_dereg_mr(host));
	ASSERT_TRUE(model_has_key(pooled, "free"));

	ASSERT_EQ(0, do_register(self));
	key = self->mr->lkey;
	EXPECT_NE(pooled >> 8, key >> 8);
	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_TRUE(model_has_key(key, "free"));

	/* The revoked key stays reserved, and goes with its MR. */
	for (int i = 0; i < 4; i++) {
		host = peer_reg(&self->rig, self->rig.loop.buffer, PEER_SIZE);
		ASSERT_NE(NULL, host);
		EXPECT_NE(key >> 8, host->lkey >> 8);
	}
	EXPECT_TRUE(is_out_of_reach(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
	EXPECT_FALSE(model_has_key(key, "free") || model_has_key(key, "valid"));
	self->rig.pinned_pages += 4 * PEER_SIZE / RT_PAGE;
}

TEST_F(peer, invalidation_before_the_key_is_loaded)
{
	struct rt_job reg, invalidate;

	model_write("hold", "umr enable");
	rt_job_start(&reg, do_register, self);
	ASSERT_TRUE(model_holds("umr"));
	start_invalidation(_metadata, &invalidate);

	model_write("release", "umr");
	ASSERT_EQ(0, rt_job_finish(&reg));
	EXPECT_EQ(0, rt_job_finish(&invalidate));
	EXPECT_TRUE(model_has_key(self->mr->lkey, "free"));
	EXPECT_TRUE(is_out_of_reach(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

TEST_F(peer, pages_stay_until_the_device_has_stopped)
{
	long revokes = model_stat("umr_revoke");
	struct rt_job first, second;

	ASSERT_EQ(0, do_register(self));
	model_write("hold", "umr revoke");
	start_invalidation(_metadata, &first);
	ASSERT_TRUE(model_holds("umr"));
	rt_job_start(&second, do_invalidate, NULL);

	rt_fill(self->rig.loop.buffer, PEER_SIZE, 1);
	EXPECT_EQ(IBV_WC_SUCCESS, peer_write(&self->rig, self->mr, PEER_SIZE));
	EXPECT_EQ(0, memcmp(self->rig.loop.buffer, self->buf, PEER_SIZE));
	EXPECT_FALSE(rt_job_done(&first) || rt_job_done(&second));
	EXPECT_TRUE(peer_mr_shows(self->mr, "drv_revoked 0"));

	model_write("release", "umr");
	EXPECT_EQ(0, rt_job_finish(&first) ?: rt_job_finish(&second));
	EXPECT_EQ(revokes + 1, model_stat("umr_revoke"));
	EXPECT_EQ(0, peer_state(0).pins);
	EXPECT_TRUE(is_out_of_reach(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

/* A revocation of the destroyed key would be a violation, or hit another MR. */
TEST_F(peer, invalidation_while_the_key_is_destroyed)
{
	long revokes = model_stat("umr_revoke");
	struct rt_job dereg, invalidate;

	ASSERT_EQ(0, do_register(self));
	model_write("hold", "cmd DESTROY_MKEY");
	rt_job_start(&dereg, do_deregister, self->mr);
	ASSERT_TRUE(model_holds("cmd"));
	start_invalidation(_metadata, &invalidate);

	model_write("release", "cmd");
	EXPECT_EQ(0, rt_job_finish(&invalidate));
	EXPECT_EQ(0, rt_job_finish(&dereg));
	EXPECT_EQ(revokes, model_stat("umr_revoke"));
}

TEST_F(peer, mr_that_failed_to_go_is_still_revoked)
{
	ASSERT_EQ(0, do_register(self));
	model_write("fail", "cmd DESTROY_MKEY");
	ASSERT_EQ(EINVAL, ibv_dereg_mr(self->mr));

	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_TRUE(is_out_of_reach(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

TEST_F(peer, refused_key_releases_the_claim)
{
	model_write("fail", "cmd CREATE_MKEY");
	EXPECT_EQ(EINVAL, peer_reg_errno(&self->rig, self->buf, PEER_SIZE));
	EXPECT_EQ(1, peer_state(0).claimed);
}

/* A UMR would bring a revoked key back to life. */
TEST_F(peer, reregistration_in_place_is_refused)
{
	struct ibv_pd *other = ibv_alloc_pd(self->rig.loop.pd->context);

	ASSERT_EQ(0, do_register(self));
	EXPECT_EQ(EOPNOTSUPP, rt_rereg_mr(self->mr, IBV_REREG_MR_CHANGE_ACCESS, other, 0,
					  IBV_ACCESS_LOCAL_WRITE));
	EXPECT_EQ(IBV_WC_SUCCESS, peer_write(&self->rig, self->mr, 8));

	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_EQ(EOPNOTSUPP, rt_rereg_mr(self->mr, IBV_REREG_MR_CHANGE_PD, other, 0, 0));
	EXPECT_TRUE(is_out_of_reach(self));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

static bool moves_to(FIXTURE_DATA(peer) * self, void *memory, unsigned int seed)
{
	rt_fill(self->rig.loop.buffer, PEER_SIZE, seed);
	return !ibv_rereg_mr(self->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, memory, PEER_SIZE,
			     0) && !peer_write(&self->rig, self->mr, PEER_SIZE) &&
	       !memcmp(memory, self->rig.loop.buffer, PEER_SIZE);
}

TEST_F(peer, reregistration_to_and_from_a_peer)
{
	char *host = rt_map_pages(PEER_SIZE / RT_PAGE);

	self->mr = peer_reg(&self->rig, host, PEER_SIZE);
	ASSERT_NE(NULL, self->mr);
	ASSERT_TRUE(moves_to(self, self->buf, 1));
	ASSERT_TRUE(moves_to(self, self->buf, 2));
	EXPECT_EQ(1, peer_state(0).claims);
	EXPECT_TRUE(peer_ctx_shows("drv_peer_pages %zu", PEER_SIZE / RT_PAGE));

	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_TRUE(is_out_of_reach(self));

	ASSERT_TRUE(moves_to(self, host, 3));
	EXPECT_TRUE(rt_shows(rt_res_mr(&mlx5, self->mr), "drv_backing pinned drv_revoked -"));
	EXPECT_TRUE(rt_all_bytes(self->buf, PEER_SIZE, POISON));
	EXPECT_EQ(0, peer_state(0).claims);
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

/* On such a device the command that makes the key also carries the pages. */
FIXTURE(no_umr) {
	FIXTURE_DATA(peer) peer;
};

/* The device stays that way, so this is the last fixture. */
FIXTURE_SETUP(no_umr)
{
	model_write("plugged", "0");
	ASSERT_EQ(0, rt_write("/sys/module/mlx5_model/parameters/umr_loads_pages", "0"));
	model_write("plugged", "1");
	model_await_device();
	peer_dev = mlx5;
	open_peer(&self->peer);
}

FIXTURE_TEARDOWN(no_umr) {}

TEST_F_TIMEOUT(no_umr, key_is_loaded_by_command_and_revoked, MODEL_PLUG_TIMEOUT)
{
	FIXTURE_DATA(peer) * peer = &self->peer;
	long loads = model_stat("umr_enable");

	ASSERT_EQ(0, do_register(peer));
	EXPECT_EQ(loads, model_stat("umr_enable"));
	rt_fill(peer->rig.loop.buffer, PEER_SIZE, 1);
	EXPECT_EQ(IBV_WC_SUCCESS, peer_write(&peer->rig, peer->mr, PEER_SIZE));
	EXPECT_EQ(0, memcmp(peer->rig.loop.buffer, peer->buf, PEER_SIZE));

	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_TRUE(is_out_of_reach(peer));
}

RT_MAIN(set_up_peer)
