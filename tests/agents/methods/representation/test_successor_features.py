"""The successor family and GPI, on tasks whose values are known exactly."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import finish, loop_of

import agents
import tlenvs
from agents.methods.representation._factors import factorise
from agents.study.arms import plan_arms
from agents.study.jobs import Job

HOME, JOURNEY, FARE = 0, 3, 0.04
RANDOM = {"epsilon_start": 1.0, "epsilon_end": 1.0}
EXACT = {"learning_rate": 1.0, "gamma": 1.0, "source_steps": 1500, **RANDOM}
SMALL = {"hidden": [32], "batch_size": 32, "learning_starts": 16, "tau": 0.2, "learning_rate": 0.02}
BLINK = {"source_steps": 64, "source_envs": 2}


def plan(pair, method, backbone, steps=64, **settings):
    pair = tlenvs.pair(pair)
    options = {"backbone": backbone, "steps": steps, "evaluations": 1, "episodes": 1}
    return plan_arms(pair, method, **options, **settings).transfer


def run(*arguments, **settings):
    return finish(loop_of(plan(*arguments, **settings)))


def bundle_of(made, loop):
    return Job(made, (0,), torch.device("cpu"), 1).outcome_of(loop).bundles[0]


def trip(coffee, food):
    return tlenvs.pair("TripMix", weights={"coffee": coffee, "food": food})


def states(count):
    return torch.arange(count).float().view(1, count, 1)


@torch.no_grad()
def psi(library, count=3):
    return library.psi(library.encode(states(count)))[0].numpy()


def table_of(domain):
    return SimpleNamespace(**domain.make().unwrapped.transition_table())


def exact_q(domain, policy, gamma):
    table = table_of(domain)
    q = np.zeros(table.rewards.shape[:2])
    for _ in range(300):
        ahead = q[table.next_states, policy[table.next_states]] * (1 - table.terminated)
        q = (table.probabilities * (table.rewards + gamma * ahead)).sum(-1)
    return q


def corridor(**weights):
    shifts = [{"reward": {"weights": weights}}] if weights else []
    return tlenvs.domain("TLRooms-v0", layout=".......", goal=[0, 6], exits=[[0, 0]], shifts=shifts)


@pytest.mark.parametrize("trace_decay", [0.0, 0.8])
def test_sf_gpi_knows_each_old_policy_under_new_weights_and_improves_on_them(trace_decay):
    loop = run(trip(0.6, 0.8), "sf_gpi", "q_learning", 400, **EXACT, trace_decay=trace_decay)
    library = loop.phase.agent.model
    np.testing.assert_allclose(library.weights[0, 0], [0.6, 0.8], atol=1e-3)
    # Food, coffee, then the mix at 60°. A maximum for each term would give 0.96 in both.
    journeys = np.array([[0, 1], [1, 0], [0.5, 0.866]]) - FARE
    np.testing.assert_allclose(psi(library)[HOME, :, JOURNEY], journeys, atol=1e-3)


def test_replay_does_not_blend_an_earlier_sources_reward_into_a_later_ones_weights():
    loop = run("TripMix", "sf_gpi", "dqn", 1, **SMALL, **RANDOM, source_steps=320)
    np.testing.assert_allclose(loop.phase.agent.model.tastes[0, :2], [[0, 1], [1, 0]], atol=0.01)


def test_traces_carry_the_first_success_back_along_its_path():
    start = tlenvs.domain("TLGrid-v0", size=3)
    loop = loop_of(plan(tlenvs.pair(start, source=start), "sf_gpi", "q_learning", source_envs=1))
    table = loop.phase.agent.model.head.weights.detach().view(9, 4, 3)[..., 2]
    next(_ for _ in loop.run() if table.any())
    loop.close()
    assert table.flatten().topk(2).values.tolist() == pytest.approx([0.5, 0.5 * 0.8 * 0.99])


def test_sf_gpi_starts_from_the_latest_psi_and_is_not_told_the_weights():
    loop = run(trip(0.0, 5.0), "sf_gpi", "q_learning", 1, **EXACT)
    library = loop.phase.agent.model
    np.testing.assert_allclose(library.weights[0, 0], [0.5, 0.5], atol=1e-3)
    np.testing.assert_allclose(psi(library)[1, 2], psi(library)[1, 1])
    assert psi(library)[1, 2].any()


@pytest.mark.parametrize("use_gpi", [True, False])
def test_sf_gpi_acts_on_an_old_policy_that_suits_the_target(use_gpi):
    sources = [corridor(exit0=-1), corridor(goal=-1)]
    pair = tlenvs.pair(corridor(goal=-1, exit0=2), source=sources)
    settings = EXACT | {"gamma": 0.9, "reward_weights": "given", "use_gpi": use_gpi}
    library = run(pair, "sf_gpi", "q_learning", 1, **settings).phase.agent.model
    assert (library.exploit(states(7))[0, 1:6] == 3).all() == use_gpi


def test_gpi_evaluates_the_teachers_under_the_target_reward_and_beats_each():
    pair = tlenvs.pair(corridor(), source=[corridor(exit0=-1), corridor(goal=-1)])
    made = plan(pair, "gpi", "q_learning", 1, **EXACT | {"gamma": 0.9, "source_noise": 0.5})
    loop, cells = finish(loop_of(made)), np.arange(7)
    model = loop.phase.agent.model
    theirs = [exact_q(pair.target, each.policy(cells), 0.9) for each in made.transfer.teachers]
    found = psi(model.advised.library, 7) @ [-0.1, -0.5, 1, 1]
    np.testing.assert_allclose(found[1:6], np.stack(theirs[::-1], 1)[1:6], atol=1e-5)
    improved = exact_q(pair.target, bundle_of(made, loop).policy(cells), 0.9)
    assert (improved >= np.max(theirs, 0) - 1e-9)[1:6].all()
    assert all((improved > each + 0.1)[1:6].any() for each in theirs)


@pytest.mark.parametrize("method", ["gpi", "sf_reward_basis"])
@pytest.mark.parametrize("backbone", ["q_learning", "dqn"])
def test_the_untrained_backbone_does_not_outbid_negative_values(method, backbone):
    sources = [corridor(step=-1, exit0=-9, goal=goal) for goal in (-1, -2)]
    settings = EXACT | {"gamma": 0.9} | (SMALL if backbone == "dqn" else {})
    pair = tlenvs.pair(corridor(step=-1, exit0=-9, goal=-1.5), source=sources)
    model = run(pair, method, backbone, 1, **settings | {"source_steps": 600}).phase.agent.model
    obs = torch.tensor(model.perceive(np.arange(2, 6)), dtype=torch.float32)[None]
    assert (model.q(obs) < -0.5).all()
    assert (model.exploit(obs) == 1).all()


@pytest.mark.parametrize(("method", "wanted"), [("gpi", "given"), ("sf_gpi", "regressed")])
def test_continuous_gpi_takes_the_candidate_that_the_target_reward_favours(method, wanted):
    # Here a strong torque pays, where the source charges for it.
    pair = tlenvs.pair("TLPendulum-reward-v0", weights={"angle": 0, "speed": 0, "ctrl": 1})
    teachers = [
        tlenvs.Bundle(domain=pair.source, policy=lambda obs, torque=torque: np.array([torque]))
        for torque in (0.2, 1.9)
    ]
    settings = SMALL | {"gamma": 0.0, "source_steps": 2000, "learning_starts": 200}
    settings |= {"cloning_steps": 200, "cloning_updates": 50, "normalize": False}
    made = plan(pair, method, "td3", 160, knowledge=teachers, **settings)
    model = finish(loop_of(made)).phase.agent.model
    assert made.transfer.config.reward_weights == wanted
    np.testing.assert_allclose(model.advised.library.weights[0, 0], [0, 0, 1], atol=0.01)
    obs = made.task.envs(20, 1).start(list(range(20)))
    taken = model.exploit(torch.tensor(model.perceive(obs), dtype=torch.float32)[None])
    # The new actor is a clone of the first teacher, and has not learned yet.
    assert (taken == 1.9).float().mean() > 0.9


def test_gpi_chooses_among_imported_sb3_teachers_on_mujoco(tmp_path):
    from stable_baselines3 import PPO, SAC

    pair = tlenvs.pair("TLHopper-reward-v0")
    theirs = [
        kind("MlpPolicy", pair.source.make(), policy_kwargs={"net_arch": [8]}, seed=0, device="cpu")
        for kind in (partial(SAC, buffer_size=1), PPO)
    ]
    paths = [tmp_path / "sac.zip", tmp_path / "ppo.zip"]
    for model, path in zip(theirs, paths, strict=True):
        model.save(path)
    made = plan(pair, "gpi", "sac", 32, knowledge=paths, **BLINK, learning_starts=16, batch_size=8)
    loop = finish(loop_of(made))
    obs, model = made.task.envs(4, 1).start(list(range(4))), loop.phase.agent.model
    rows = torch.tensor(model.perceive(obs), dtype=torch.float32)[None]
    sac, ppo = (each.predict(obs, deterministic=True)[0] for each in theirs)
    with torch.no_grad():
        # The new actor is a copy of the first teacher, and still waits for its critic.
        wanted = np.stack([ppo, sac, sac], 1)
        np.testing.assert_allclose(model.policy_actions(rows)[0], wanted, atol=1e-5)
        taken = model.exploit(rows)[0]
    saved = tlenvs.load_bundle(bundle_of(made, loop).save(tmp_path / "bundle"))
    np.testing.assert_allclose(saved.policy(obs), taken, atol=1e-5)


def test_each_continuous_policy_bootstraps_from_its_own_action():
    loop = loop_of(plan("TLPendulum-reward-v0", "gpi", "sac", **BLINK))
    library = loop.phases[-1].agent.model.advised.library
    obs, actions = torch.ones(1, 1, 3), torch.tensor([[[[-1.0], [2.0]]]])
    each = [library.psi_of(obs, actions[:, :, i : i + 1])[:, :, i] for i in range(2)]
    torch.testing.assert_close(library.psi_of(obs, actions), torch.stack(each, 2))


def test_sr_is_the_inverse_of_one_minus_gamma_p_and_needs_only_new_rewards():
    pair = tlenvs.pair(corridor(goal=-1, exit0=3), source=corridor())
    settings = EXACT | {"gamma": 0.5, "source_steps": 6000, "refresh": False}
    model = run(pair, "sr", "q_learning", 500, **settings).phase.agent.model
    table = table_of(pair.target)
    onward = (table.probabilities * (1 - table.terminated))[..., None] * np.eye(7)[
        table.next_states
    ]
    occupancy = np.linalg.inv(np.eye(28) - 0.5 * onward.sum(2).reshape(28, 7).repeat(4, 1) / 4)
    np.testing.assert_allclose(psi(model, 7).reshape(28, 28)[4:24], occupancy[4:24], atol=1e-4)
    rewards = (table.probabilities * table.rewards).sum(-1).ravel()
    found = model.q(model.encode(states(7))).detach().ravel()
    np.testing.assert_allclose(found[4:24], (occupancy @ rewards)[4:24], atol=1e-4)


def test_reward_basis_finds_the_mix_of_rewards_and_all_cross_values():
    loop = run(trip(1, -2), "sf_reward_basis", "q_learning", 400, **EXACT, ridge=1e-4)
    basis = loop.phase.agent.model.advised.library
    np.testing.assert_allclose(basis.weights[0, 0], [1, -2], atol=1e-3)
    np.testing.assert_allclose(psi(basis)[HOME, :, JOURNEY], np.eye(2) - FARE, atol=1e-6)
    # Neither base policy takes a mix, so only the backbone can value the journey to one.
    made = plan(trip(1, 1), "sf_reward_basis", "q_learning", 400, **EXACT)
    assert finish(loop_of(made)).returns[-1] == pytest.approx(2**0.5 - 2 * FARE)


def test_variable_reward_selects_by_gain_and_caches_only_improvements():
    # The sources run last first, so food is followed by coffee, and by food again.
    food, coffee = trip(0, 1).target, trip(1, 0).target
    pair = tlenvs.pair(trip(2, 1).target, source=[food, coffee, food])
    settings = {"source_steps": 4000, "gain_rate": 0.1, "least_improvement": 0.05}
    made = plan(pair, "variable_reward", "r_learning", 1, **settings, **RANDOM)
    loop = finish(loop_of(made))
    np.testing.assert_allclose(loop.phase.agent.model.gain[0, 0], [1, 0], atol=0.05)
    kept = bundle_of(made, loop).extras["variable_reward"].to_dict()
    np.testing.assert_allclose(kept["gains"], [[0, 1], [1, 0]], atol=0.05)


def test_dsr_refits_w_on_features_that_td_errors_never_move():
    pair = tlenvs.pair(corridor(wall=-0.1, goal=3), source=corridor(wall=-0.1))
    loop = run(pair, "dsr", "dqn", 400, **SMALL, **RANDOM, features=16, source_steps=1200)
    learned, model = (phase.agent.model for phase in loop.phases)
    assert all(map(torch.equal, learned.phi.parameters(), model.phi.parameters()))
    assert not all(map(torch.equal, learned.head.parameters(), model.head.parameters()))
    phi = model.encode(states(7))
    assert not phi.requires_grad
    for each, goal in ((learned, 1), (model, 3)):
        rewards = (phi * each.weights).sum(-1).detach()[0]
        np.testing.assert_allclose(rewards, [1, *[-0.1] * 5, goal], atol=0.15)
    assert learned.decoder(phi).argmax(-1)[0].tolist() == list(range(7))
    before = model.q(phi)
    model.weights.detach().mul_(2)
    torch.testing.assert_close(model.q(phi), 2 * before)


@pytest.mark.parametrize("map_weight", [1.0, 0.0])
def test_linear_map_restores_the_old_values_after_the_features_change(map_weight):
    settings = SMALL | RANDOM | {"features": 4, "source_steps": 400, "map_weight": map_weight}
    settings["train_every"] = 1
    made = plan(
        tlenvs.pair(corridor(), source=corridor()), "sf_linear_map", "dqn", 1600, **settings
    )
    loop = loop_of(made)
    old, new = (phase.agent.model for phase in loop.phases)
    loop.phases[1].agent.steps["features"].optimizer.freeze(new.phi.parameters())
    for _ in loop.run():
        if loop.position == 1 and loop.stack.clock.steps == loop.phase.stride:
            for tensor in new.phi.layers[-1].parameters():
                tensor.detach().copy_(1.5 * tensor.detach().roll(1, -1))
    restored = bundle_of(made, loop).extras["earlier_q_0"].all(np.arange(7))
    error = abs(restored - old.q(old.encode(states(7))).detach()[0].numpy()).max()
    assert error < 0.02 if map_weight else error > 0.2, error


@pytest.mark.parametrize(("try_target", "earned"), [(True, 0.943), (False, 0.707)])
def test_usfa_generalises_between_the_sources(try_target, earned):
    settings = SMALL | {"hidden": [32, 32], "learning_rate": 0.01, "epsilon_end": 0.5, "gamma": 1.0}
    loop = run("TripMix", "usfa", "dqn", 4, source_steps=2000, try_target=try_target, **settings)
    assert loop.returns[0] == pytest.approx(earned, abs=1e-3)
    # Bootstrapping by the task's weights would give all z the same journey.
    journeys = psi(loop.phase.agent.model)[HOME, :2, JOURNEY]
    assert (journeys.diagonal() > journeys[::-1].diagonal() + 0.4).all()


def test_a_masked_table_of_rank_one_is_completed():
    table = np.outer([1, 2, 3, 4], [1, -1, 2])[:, None].astype(float)
    seen = np.ones(table.shape, bool)
    seen[0, 0, 2] = seen[2, 0, 1] = False
    left, right = factorise(np.where(seen, table, 99), seen, 1)
    np.testing.assert_allclose(left @ right.T, table, atol=0.01)


@pytest.mark.parametrize("backbone", ["q_learning", "dqn"])
def test_uvfa_predicts_the_values_of_a_withheld_goal(backbone):
    def task(cell):
        return tlenvs.domain("TLRooms-v0", layout="." * 9, goal=[0, cell])

    pair = tlenvs.pair(task(2), source=[task(cell) for cell in (0, 1, 3, 4, 6, 8)])
    made = plan(pair, "uvfa", backbone, 1, source_steps=300, embedding_updates=300)
    policy = bundle_of(made, finish(loop_of(made))).policy
    assert policy(np.array([0, 1, 3, 4, 5, 6, 7, 8])).tolist() == [1] * 2 + [3] * 6


def test_uvfa_refuses_a_target_that_its_goal_vector_does_not_describe():
    drifts = [tlenvs.domain("TLBandit-reward-v0", drift=drift) for drift in (0, 30)]
    costs = ([{"reward": {"weights": {"time": cost}}}] for cost in (-1, -2))
    puddles = [tlenvs.domain("TLPuddles-v0", shifts=shifts) for shifts in costs]
    for target, sources, message in (
        ("TLBandit-reward-v0", drifts, "do not tell the target from the sources"),
        ("TLPuddles-layout-v0", puddles, "do not tell the target from the sources"),
        (corridor(goal=2, exit0=3), [corridor(goal=1), corridor(goal=3)], "all the sources share"),
    ):
        pair = tlenvs.pair(target, source=sources)
        assert message in agents.METHODS["uvfa"].requires(pair, (), "dqn")


CASES = [
    ("gpi", "sarsa", "TripMix"),
    ("gpi", "dqn", "TripMix"),
    ("gpi", "sac", "TLPendulum-torque-v0"),
    ("sf_gpi", "q_learning", "TLMountainCar-gravity-v0"),
    ("sf_gpi", "dqn", "TLRoomsPixels-reward-v0"),
    ("sf_gpi", "sac", "TLPendulum-reward-v0"),
    ("sr", "q_learning", "TripMix"),
    ("dsr", "dqn", "TLRoomsPixels-reward-v0"),
    ("sf_linear_map", "dqn", "TLCartPole-gravity-v0"),
    ("sf_reward_basis", "dqn", "TripMix"),
    ("variable_reward", "r_learning", "TripMix"),
    ("usfa", "dqn", "TLCartPole-gravity-v0"),
    ("uvfa", "dqn", "TripMix"),
]


@pytest.mark.parametrize(("method", "backbone", "pair"), CASES)
def test_the_bundle_acts_as_the_agent_did_and_spares_the_source(method, backbone, pair, tmp_path):
    known = agents.METHODS[method].settings.model_fields
    known = known | agents.BACKBONES[backbone].settings.model_fields
    settings = SMALL | BLINK | {"embedding_updates": 20, "features": 4, "batch_size": 8}
    if backbone in ("sac", "td3"):
        del settings["hidden"]  # So that the actor can copy the teacher's.
    settings = {name: value for name, value in settings.items() if name in known}
    made = plan(pair, method, backbone, 32, **settings)
    loop = finish(loop_of(made))
    bundle = tlenvs.load_bundle(bundle_of(made, loop).save(tmp_path))
    obs, model = made.task.envs(16, 1).start(list(range(16))), loop.phase.agent.model
    rows = torch.tensor(model.perceive(obs), dtype=torch.float32)[None]
    with torch.no_grad():
        if made.task.actions.discrete:
            found, wanted = bundle.q.all(obs), model.q(model.encode(rows))[0]
        else:
            found, wanted = bundle.policy(obs), model.exploit(rows)[0]
    np.testing.assert_allclose(found, wanted, atol=1e-4)

    again = finish(loop_of(plan(pair, method, backbone, 32, knowledge=tmp_path, **settings)))
    assert [phase.source_cost for phase in again.phases] == [0]
    if method in ("gpi", "sr", "dsr", "sf_reward_basis", "usfa", "uvfa"):
        assert again.returns[0] == loop.returns[0]
        kept = again.phase.agent.kept[method](0).to_dict()
        first = loop.phase.agent.kept[method](0).to_dict()
        assert all(np.array_equal(kept[key], first[key]) for key in kept if key != "weights")


def test_a_library_grows_by_one_policy_with_each_task_of_a_sequence():
    bundle = "expert"
    for pair in tlenvs.sequence([trip(1, 0).target, trip(0, 1).target, trip(1, 1).target]):
        made = plan(pair, "sf_gpi", "q_learning", 200, knowledge=bundle, **EXACT)
        bundle = bundle_of(made, finish(loop_of(made)))
    kept = bundle.extras["sf_gpi"].to_dict()
    np.testing.assert_allclose(kept["tastes"][:2], np.eye(2), atol=0.01)
    np.testing.assert_allclose(kept["weights"], [[1, 1]], atol=0.01)
    assert bundle.source_steps == 1504 + 2 * 200
    with pytest.raises(ValueError, match=r"discounted by 1\.0"):
        loop_of(plan(pair, "sf_gpi", "q_learning", knowledge=bundle, gamma=0.5))


@pytest.mark.parametrize(
    ("method", "backbone", "pair", "settings", "message"),
    [
        ("variable_reward", "r_learning", "gravity", {"low": [-2, -1], "high": [2, 1]}, "settings"),
        ("variable_reward", "r_learning", "rewired", {}, "other action entries"),
        ("dsr", "dqn", "rewired", {}, "another mapping"),
    ],
)
def test_kept_values_are_refused_where_they_mean_something_else(
    method, backbone, pair, settings, message
):
    made = plan("TLMountainCar-gravity-v0", method, backbone, 2, **BLINK)
    bundle = bundle_of(made, finish(loop_of(made)))
    with pytest.raises(ValueError, match=message):
        loop_of(plan(f"TLMountainCar-{pair}-v0", method, backbone, knowledge=bundle, **settings))


@pytest.mark.parametrize(
    ("pair", "method", "backbone", "settings", "message"),
    [
        ("TLCartPole-gravity-v0", "sr", "q_learning", {}, "Discrete observations"),
        ("TLRooms-reward-v0", "uvfa", "q_learning", {}, "two or more sources"),
        ("TLRooms-reward-v0", "sf_reward_basis", "q_learning", {}, "two or more sources"),
        ("TLObjects-random-v0", "usfa", "dqn", {}, "varies from episode to episode"),
        ("TripMix", "sf_gpi", "dqn", {"priority_exponent": 0.5}, "priority_exponent=0"),
    ],
)
def test_refusals(pair, method, backbone, settings, message):
    with pytest.raises(ValueError, match=message):
        loop_of(plan(pair, method, backbone, **settings))


def test_stored_improvement_parts_give_the_answers_that_they_gave():
    fixtures = Path(__file__).parents[3] / "tlenvs" / "knowledge" / "fixtures" / "version-1"
    discrete = tlenvs.load_bundle(fixtures / "greatest")
    assert discrete.q.all(np.arange(2)).tolist() == [[2, 1], [3, 4]]
    continuous = tlenvs.load_bundle(fixtures / "candidates")
    np.testing.assert_allclose(continuous.policy(np.array([[1.0], [-1.0]])), [[0.7616]] * 2, 1e-4)
    assert continuous.policy(np.array([1.0])).shape == (1,)
