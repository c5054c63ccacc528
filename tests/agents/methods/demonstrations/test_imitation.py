"""The methods that imitate: by cloning, by a discriminator, or by matching occupancies."""

import math

import numpy as np
import pytest
import torch
from tiny import finish, loop_of, quick, weights

import agents
import tlenvs
from agents.core.batch import Batch
from agents.core.checkpoint import load_checkpoint, save_checkpoint
from agents.methods.demonstrations.soft_guidance import constrained_step
from agents.study.arms import plan_arms
from agents.study.jobs import Job
from tlenvs.knowledge import Demonstrations

LOCK = tlenvs.pair("TLLock-v0", {"id": "TLLock-v0", "length": 2}, length=2)
REACH = tlenvs.pair("TLReach-v0", {"id": "TLReach-v0", "terminate": False}, terminate=False)


def arms(pair, method, backbone, steps=32, **settings):
    settings = quick(backbone, **settings)
    return plan_arms(pair, method, backbone=backbone, steps=steps, evaluations=0, **settings)


def run(*arguments, **settings):
    return finish(loop_of(arms(*arguments, **settings).transfer))


def at_step_zero(*arguments, **settings):
    """The agent as its last phase begins."""
    loop = loop_of(arms(*arguments, **settings).transfer)
    next(None for _ in loop.run() if loop.phase is loop.phases[-1])
    return loop.phase.agent


def first_choices(actions, terminated=False):
    """One-step episodes at the lock's first digit."""
    start, count = LOCK.source.make().reset(seed=0)[0], len(actions)
    obs, ends = np.array([start] * count), np.full(count, terminated)
    demos = Demonstrations(obs, actions, np.zeros(count), obs, ends, ~ends)
    return tlenvs.Bundle(domain=LOCK.source, demonstrations=demos)


def steps_at_the_start(agent, actions, reward=0.0):
    obs = agent.demos.table[:1, : agent.model.width].expand(1, len(actions), -1)
    action = torch.tensor(actions, dtype=torch.float32).view(1, -1, 1)
    return Batch(obs=obs, action=action, reward=torch.full((1, len(actions)), reward))


def discriminating(method, backbone, terminated=False, **settings):
    """An agent whose discriminator has seen expert counts (3, 1) against its own (1, 3)."""
    knowledge = first_choices([0, 0, 0, 1], terminated)
    settings |= {"gradient_penalty": 0, "discriminator_batch": 512, "discriminator_hidden": [4]}
    settings |= {"discriminator_rate": 0.01, "discriminator_every": 2}
    agent = run(LOCK, method, backbone, knowledge=knowledge, **settings).phase.agent
    ring = agent.learners["visits"].ring
    stored = ring.everything()
    stored.obs[:] = agent.demos.table[0, : agent.model.width]
    stored.action[:] = (torch.arange(ring.filled) % 4 > 0).float().view(1, -1, 1, 1)
    for _ in range(400):
        agent.learners["discriminator"].learn()
    return agent


@pytest.mark.parametrize("backbone", ["q_learning", "lspi", "dqn", "ppo"])
def test_gail_pays_by_the_discriminator_whatever_the_env_pays(backbone):
    agent = discriminating("gail", backbone)
    paid = agent.relabel(steps_at_the_start(agent, [0, 1], reward=100.0)).reward[0].tolist()
    assert paid == pytest.approx([math.log(4), math.log(4 / 3)], abs=0.06)


def test_gail_pays_log_d_where_success_terminates():
    agent = discriminating("gail", "sarsa", terminated=True)
    paid = agent.relabel(steps_at_the_start(agent, [0, 1])).reward[0].tolist()
    assert paid == pytest.approx([math.log(0.75), math.log(0.25)], abs=0.06)


@pytest.mark.parametrize(
    ("rewards", "sign"), [([1, 1, 1], 1), ([0, 0, -1], 1), ([-1, -1, -1], -1), ([1, 1, 20], -1)]
)
def test_an_end_is_sought_only_if_it_is_a_success(rewards, sign):
    obs, ends = np.zeros(3, int), np.arange(3) == 2
    demos = Demonstrations(obs, obs, np.array(rewards, float), obs, ends)
    knowledge = tlenvs.Bundle(domain=LOCK.source, demonstrations=demos)
    agent = run(LOCK, "gail", "sarsa", knowledge=knowledge).phase.agent
    assert (sign * agent.relabel(steps_at_the_start(agent, [0, 1])).reward > 0).all()

    unpaid = knowledge.replace(demonstrations=demos.replace(rewards=None, carried_from="elsewhere"))
    with pytest.raises(ValueError, match="set imitation_reward="):
        run(LOCK, "gail", "sarsa", knowledge=unpaid)


def test_a_table_remembers_the_steps_that_were_taken():
    agent = run(LOCK, "gail", "q_learning", steps=200, epsilon_start=1, epsilon_end=1).phase.agent
    kept, latest = agent.learners["remembering"].ring.everything(), agent.data.step
    assert torch.equal(kept.obs[:, -1], latest.obs)
    assert torch.equal(kept.action[:, -1], latest.action)
    assert kept.obs.unique().numel() == kept.action.unique().numel() == 2


def test_the_gradient_penalty_holds_the_slope_near_one():
    def slope(penalty):
        settings = {"discriminator_every": 1, "discriminator_rate": 0.02, "discriminator_batch": 32}
        settings |= {"gradient_penalty": penalty, "discriminator_hidden": [16]}
        agent = run(REACH, "gail", "a2c", steps=200, **settings).phase.agent
        ours, theirs = agent.learners["visits"].sample(), agent.demos.sample()
        judge = agent.discriminator
        halfway = judge.inputs((ours.obs + theirs.obs) / 2, (ours.action + theirs.action) / 2)
        inputs = [each.requires_grad_() for each in halfway]
        slopes = torch.cat(torch.autograd.grad(judge.net(*inputs).sum(), inputs), -1)
        return (slopes.norm(dim=-1) - 1).abs().mean()

    assert slope(10) < 0.15 < 0.5 < slope(0)


def test_pofd_adds_the_bonus_to_the_reward():
    agent = discriminating("pofd", "trpo")
    paid = agent.relabel(steps_at_the_start(agent, [0], reward=1.0)).reward.item()
    assert paid == pytest.approx(1.1386, abs=0.006)


def test_pofd_without_weight_is_its_backbone():
    both = arms(tlenvs.pair("TLPendulum-v0"), "pofd", "ppo", 64, imitation_weight=0)
    assert torch.equal(
        weights(finish(loop_of(both.transfer))), weights(finish(loop_of(both.scratch)))
    )


class TestSail:
    @staticmethod
    def loop(scores, **settings):
        """Episodes of ten steps, against one-step demonstrations at an action of 1.5."""
        pair = tlenvs.pair("TLPendulum-horizon-v0", steps=10)
        obs, ends = np.tile(np.float32([1, 0, 0]), (len(scores), 1)), np.ones(len(scores), bool)
        demos = Demonstrations(obs, np.full((len(scores), 1), 1.5), scores, obs, truncated=ends)
        knowledge = tlenvs.Bundle(domain=pair.source, demonstrations=demos)
        return loop_of(arms(pair, "sail", "td3", 20, knowledge=knowledge, **settings).transfer)

    @staticmethod
    def teacher_rows(agent):
        return int((agent.relabel(agent.data.sample()).action == 1.5).sum())

    def test_only_a_better_episode_is_promoted_and_ends_the_mixing(self):
        steps = finish(self.loop([1.0, 2.0])).phase.agent.data.everything()
        earned = steps.reward[0].sum(0)
        worse, better = earned.sort().values.tolist()

        agent = finish(self.loop([better + 1, better + 2])).phase.agent
        assert agent.demos.lengths.tolist() == [[1, 1]]
        assert self.teacher_rows(agent) == 8

        agent = finish(self.loop([better + 1, (worse + better) / 2])).phase.agent
        assert agent.demos.lengths.tolist() == [[1, 10]]
        assert agent.learners["promotion"].scores[0] == pytest.approx([better + 1, better])
        promoted = agent.demos.layout.fields(agent.demos.steps[0, 1])
        assert torch.equal(promoted.obs, steps.obs[0, :, earned.argmax()])
        assert self.teacher_rows(agent) == 0
        # The discriminator now draws its expert steps from both episodes, by their lengths.
        assert (agent.demos.sample().action == 1.5).float().mean() == pytest.approx(0.09, abs=0.07)

    def test_promotions_survive_resuming(self, tmp_path):
        unbroken, resumed = finish(self.loop([-1e3, -2e3])), self.loop([-1e3, -2e3])
        save_checkpoint(unbroken, tmp_path / "saved")
        load_checkpoint(resumed, tmp_path / "saved")
        assert torch.equal(resumed.phase.agent.demos.steps, unbroken.phase.agent.demos.steps)
        assert resumed.phase.agent.learners["promotion"].scores.min() > -1e3
        assert self.teacher_rows(resumed.phase.agent) == 0

    def test_the_task_reward_only_ranks(self):
        agent = finish(self.loop([1.0, 2.0])).phase.agent
        batch = agent.relabel(agent.data.sample())
        assert torch.equal(batch.reward, agent.discriminator.bonus(batch.obs, batch.action))

    def test_refusals(self):
        demos = REACH.knowledge("expert").record(episodes=1)
        demos = demos.replace(rewards=None, carried_from="another robot")  # So not rescored.
        with pytest.raises(ValueError, match="ranks episodes"):
            arms(
                REACH,
                "sail",
                "td3",
                knowledge=tlenvs.Bundle(domain=REACH.source, demonstrations=demos),
            )
        with pytest.raises(ValueError, match="priority_exponent=0"):
            self.loop([1.0], priority_exponent=0.5)


def test_bc_starts_reinforcement_with_the_labels_shares_and_holds_them():
    knowledge = first_choices([0, 0, 0, 1])
    settings = {"knowledge": knowledge, "cloning_updates": 300, "cloning_rate": 0.02}
    agent = run(LOCK, "bc", "ppo", 64, **settings).phase.agent
    assert agent.learners["backbone"].updates
    policy = agent.model.actor(agent.model.encode(steps_at_the_start(agent, [0]).obs))
    assert policy.logits.softmax(-1).flatten().tolist() == pytest.approx([0.75, 0.25], abs=0.02)


@pytest.mark.parametrize("backbone", ["sac", "td3", "trpo"])
def test_bc_clones_continuous_actions_in_the_envs_units(backbone):
    pair = tlenvs.pair("TLPendulum-v0")
    teacher = tlenvs.Bundle(domain=pair.source, policy=lambda obs: 1.5 * obs[:1])
    settings = {"knowledge": teacher, "cloning_updates": 400, "demonstrations": 2}
    agent = run(pair, "bc", backbone, 64, cloning_rate=0.02, **settings).phase.agent
    seen = agent.demos.sample().obs
    assert (agent.model.exploit(seen) - 1.5 * seen[..., :1]).abs().mean() < 0.05
    assert agent.model.encoder.mean[0, 0].tolist() == pytest.approx(
        agent.demos.table[:, :3].mean(0).tolist(), abs=1e-4
    )


def test_a_clone_ignores_what_its_demonstrations_never_vary():
    obs = np.column_stack([np.linspace(-1, 1, 100), np.full(100, 0.5)]).astype(np.float32)
    demos = Demonstrations(obs, 0.5 * obs[:, [0, 0]], None, obs)
    settings = {"knowledge": tlenvs.Bundle(domain=REACH.source, demonstrations=demos)}
    agent = run(REACH, "bc", "td3", cloning_updates=300, cloning_rate=0.02, **settings).phase.agent
    seen, unseen = agent.model.exploit(torch.tensor([[[0.6, 0.5], [0.6, -1.0]]]))[0].tolist()
    assert seen == unseen == pytest.approx([0.3, 0.3], abs=0.03)


def test_bc_keeps_its_clone_from_a_young_q_critic():
    def drift(**settings):
        settings |= {"cloning_updates": 200, "critic_warmup": 0, "learning_rate": 3e-3}
        agent = run(REACH, "bc", "td3", 400, cloning_rate=0.02, **settings).phase.agent
        demos = agent.demos.sample()
        return (agent.model.exploit(demos.obs) - demos.action).abs().mean()

    assert 3 * drift() < min(drift(anchor_weight=0), drift(anchor_steps=1))


class TestDagger:
    @staticmethod
    def loop(**settings):
        def teacher(obs):
            asked.append(obs)
            return np.where(obs > -0.7, -0.8, 0.8)

        asked = []
        knowledge = tlenvs.Bundle(domain=REACH.source, policy=teacher)
        plan = arms(REACH, "dagger", "td3", 200, knowledge=knowledge, rounds=2, **settings).transfer
        asked.clear()
        return finish(loop_of(plan)), asked

    def test_the_students_states_get_the_teachers_labels_and_old_rows_stay(self):
        loop, asked = self.loop(teacher_decay=0, round_updates=1)
        steps = loop.phase.agent.data.everything()
        assert len(asked) == steps.obs[0, ..., 0].numel() == 200
        assert torch.equal(steps.label, torch.where(steps.obs > -0.7, -0.8, 0.8))
        followed = (steps.action == steps.label).all(-1)[0]
        assert followed[:50].all()
        assert not followed[50:].any()

    def test_it_fits_the_labels_and_not_its_own_actions(self):
        loop, _ = self.loop(teacher_decay=0, round_updates=300, cloning_rate=0.02)
        agent = loop.phase.agent
        batch = agent.data.sample()
        before = weights(loop)
        agent.data.everything().action.fill_(torch.nan)
        agent.learners["backbone"].learn()
        assert not torch.equal(weights(loop), before)
        assert (agent.model.exploit(batch.obs) - batch.label).abs().median() < 0.05
        assert set(agent.model.export(0)) == {"policy"}


class TestDril:
    def test_the_reward_is_the_clipped_disagreement(self):
        settings = {"members": 2, "cloning_updates": 1, "ensemble_updates": 1}
        agent = at_step_zero(LOCK, "dril", "ppo", **settings)
        last, batch = agent.ensemble.net.layers[-1], steps_at_the_start(agent, [0], reward=7.0)
        agent.ensemble.threshold.fill_(0.01)
        last.weight.detach().zero_()
        for first_chances, paid in (([0.2, 0.8], -1), ([0.2, 0.2], 1)):
            logits = torch.tensor([[p, 1 - p] for p in first_chances]).log()
            last.bias.detach()[0, :, 0] = logits
            assert agent.relabel(batch).reward.item() == paid

    def test_the_threshold_is_a_quantile_of_bootstrapped_clones(self):
        settings = {"cloning_updates": 1, "ensemble_updates": 200, "quantile": 0.8}
        agent = at_step_zero(tlenvs.pair("TLPendulum-v0"), "dril", "ppo", **settings)
        demos = agent.demos.layout.fields(agent.demos.table[None]).replace(reward=0)
        assert (demos.draws.sum(1) == 2000).all()
        assert (demos.draws == 0).float().mean() == pytest.approx(1 / math.e, abs=0.02)
        assert agent.relabel(demos).reward.mean() == pytest.approx(0.8 - 0.2, abs=0.02)
        assert agent.relabel(demos.replace(obs=demos.obs + 5)).reward.mean() < -0.9

    def test_cloning_goes_on_beside_reinforcement(self):
        settings = {"cloning_updates": 0, "ensemble_updates": 1, "learning_rate": 1e-9}
        settings |= {"knowledge": first_choices([1]), "interleaved_rate": 0.05}
        agent = run(LOCK, "dril", "ppo", 128, **settings).phase.agent
        policy = agent.model.actor(agent.model.encode(steps_at_the_start(agent, [0]).obs))
        assert policy.logits.softmax(-1)[0, 0, 1] > 0.95


class TestSoftGuidance:
    @pytest.mark.parametrize(
        ("excess", "wanted"),
        [(-0.6, [0.6, 0.8]), (-5, [0.7071, 0.7071]), (0.6, [-0.6, 0.8]), (5, [-1, 0])],
    )
    def test_the_step(self, excess, wanted):
        g, b = torch.tensor([[1.0, 1.0]]), torch.tensor([[1.0, 0.0]])
        step = constrained_step(g, g, b, b, torch.tensor([[excess]]), 1.0)
        assert step[0].tolist() == pytest.approx(wanted, abs=1e-3)

    def test_without_reward_a_tight_bound_leads_to_the_demonstrations(self):
        def heading(tolerance):
            settings = {"envs": 8, "rollout": 50, "max_divergence": 0.05, "batch_size": 400}
            settings |= {"tolerance": tolerance, "tolerance_growth": 0.1}
            pair = tlenvs.pair("TLReach-horizon-v0", steps=10)
            demos = REACH.knowledge("expert").record(steps=10)
            knowledge = tlenvs.Bundle(domain=pair.source, demonstrations=demos)
            agent = run(
                pair, "soft_guidance", "trpo", 2400, knowledge=knowledge, **settings
            ).phase.agent
            return agent.data.everything().action.mean(), agent.steps["actor"].tolerance.item()

        (guided, widened), (free, _) = heading(0.01), heading(2)
        assert widened == pytest.approx(0.01 * 1.1**6)
        assert guided > 0.3 > abs(free)

    def test_a_slack_bound_leaves_trpo(self):
        both = arms(tlenvs.pair("TLPendulum-v0"), "soft_guidance", "trpo", 64, tolerance=2)
        found, wanted = (weights(finish(loop_of(plan))) for plan in (both.transfer, both.scratch))
        assert torch.allclose(found, wanted, atol=2e-3)

    def test_images_are_refused(self):
        with pytest.raises(ValueError, match="images"):
            arms(tlenvs.pair("TLRoomsPixels-v0"), "soft_guidance", "trpo")


class TestStateAlign:
    SETTINGS = {"model_hidden": [32], "latents": 4, "probing_share": 0.5}  # noqa: RUF012

    @staticmethod
    def steady():
        """States that advance by 0.1, at an action of 1 that the method must not read."""
        obs = np.random.default_rng(0).uniform(-0.9, 0.7, (500, 2)).astype(np.float32)
        demos = Demonstrations(obs, np.ones_like(obs), None, obs + 0.1)
        return tlenvs.Bundle(domain="TLReach-v0", demonstrations=demos)

    def test_the_prior_is_the_targets_own_action_and_the_actor_starts_there(self):
        pair = tlenvs.pair("TLReach-gear-v0", scale=2)
        settings = self.SETTINGS | {"knowledge": self.steady(), "pretrain_updates": 800}
        agent = at_step_zero(pair, "state_align", "ppo", 4000, **settings)
        obs = agent.demos.sample().obs
        features = agent.model.encode(obs)
        prior = agent.alignment.prior(features)
        assert (prior - 0.5).abs().median() < 0.06
        assert (agent.model.exploit(obs) - 0.5).abs().median() < 0.06

        policy = agent.model.actor(features)
        policy.mean = prior + 0.3  # One σ in each of two entries is a KL of 1.
        loss = agent.steps["actor"].terms["prior"](Batch(features=features, policy=policy))
        assert loss.mean().item() == pytest.approx(0.1, abs=1e-4)

    def test_the_reward_is_zero_on_the_demonstrations_and_falls_with_distance(self):
        settings = {"prior_weight": 0, "models_every": 1, "model_hidden": [16]}
        agent = run(REACH, "state_align", "a2c", 400, **settings).phase.agent
        demos = agent.demos.layout.fields(agent.demos.table[None])
        assert agent.relabel(demos).reward.mean().item() == pytest.approx(0, abs=2e-3)
        assert agent.relabel(agent.data.everything()).reward.mean() < -0.1

    def test_an_entry_that_never_moves_is_not_magnified(self):
        domain = {"id": "TLReach-v0", "random_goal": True, "goal_observations": True}
        settings = self.SETTINGS | {"pretrain_updates": 5}
        agent = at_step_zero(tlenvs.pair(domain, domain), "state_align", "ppo", 200, **settings)
        features = agent.model.encode(agent.demos.sample().obs)
        change = (agent.alignment.next_state(features) - features) / agent.alignment.stride
        assert change.abs().mean() < 20

    def test_the_vae_is_reused_for_the_same_demonstrations(self):
        settings = self.SETTINGS | {"pretrain_updates": 5}
        plan = arms(tlenvs.pair("TLReach-gear-v0"), "state_align", "ppo", 64, **settings).transfer
        first = finish(loop_of(plan))
        earlier = Job(plan, (0,), torch.device("cpu"), 1).outcome_of(first).bundles[0]
        other = tlenvs.pair("TLReach-gear-v0", scale=2)
        again = run(other, "state_align", "ppo", 64, knowledge=earlier, **settings)
        assert [p.name for p in again.phases] == [p.name for p in first.phases][1:]
        vaes = [loop.phase.agent.alignment.next_state for loop in (first, again)]
        assert torch.equal(*(vae.decode.layers[0].weight for vae in vaes))
        anew = run(other, "state_align", "ppo", 64, knowledge=earlier, demonstrations=3, **settings)
        assert anew.phases[0].name == "next state"

    def test_discrete_tasks_are_refused(self):
        with pytest.raises(ValueError, match="bounded Box actions"):
            agents.transfer(LOCK, "state_align", steps=100)
