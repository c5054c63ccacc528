"""What an earlier run kept is reused only where it means the same."""

import pytest
import torch
from tiny import quick

import agents
import tlenvs
from agents.study.arms import plan_arms
from agents.study.jobs import Job

BRIEF = {"source_steps": 16, "distill_steps": 16, "distill_updates": 2, "worst_share": 1}
HEAVY = tlenvs.pair("TLCartPole-mass-v0")


def planned(method, backbone, pair, knowledge="expert", **changes):
    own = {k: v for k, v in BRIEF.items() if k in agents.METHODS[method].settings.model_fields}
    settings = quick(backbone) | own | changes
    options = {"backbone": backbone, "knowledge": knowledge, "steps": 2, "evaluations": 0}
    return plan_arms(pair, method, **options, **settings).transfer


def bundle_of(plan):
    return Job(plan, (0,), torch.device("cpu"), 1).train().bundles[0]


@pytest.mark.parametrize(
    ("method", "backbone", "grows"),
    [("epopt", "ppo", False), ("distill_teacher", "ppo", False), ("sf_gpi", "dqn", True)],
)
def test_only_the_same_origin_is_accepted(method, backbone, grows):
    earlier = bundle_of(planned(method, backbone, HEAVY))

    def phases(pair, **changes):
        return planned(method, backbone, pair, earlier, **changes).trial_phases()

    assert len(phases(tlenvs.pair("TLCartPole-gravity-v0"))) == 1
    with pytest.raises(ValueError, match="another mapping"):
        phases(tlenvs.pair("TLCartPole-rotated-v0"))
    with pytest.raises(ValueError, match="other settings"):
        phases(HEAVY, normalize=False)
    onward = tlenvs.pair("TLCartPole-gravity-v0", source=HEAVY.target)
    if grows:
        assert len(phases(onward)) == 1
        assert len(phases(tlenvs.pair(HEAVY.target, source=onward.target))) == 1
    else:
        with pytest.raises(ValueError, match="other sources"):
            phases(onward)


def test_a_student_is_not_filed_under_another_teacher():
    earlier = bundle_of(planned("distill_teacher", "ppo", HEAVY, "medium"))
    assert len(planned("distill_teacher", "ppo", HEAVY, [earlier, "medium"]).trial_phases()) == 1
    with pytest.raises(ValueError, match="other teachers"):
        planned("distill_teacher", "ppo", HEAVY, earlier).trial_phases()
    bare = earlier.replace(extras={"distill_teacher": earlier.extras["distill_teacher"]})
    with pytest.raises(ValueError, match="does not say where"):
        planned("distill_teacher", "ppo", HEAVY, [bare, "medium"]).trial_phases()


def test_a_library_goes_on_only_in_the_spaces_of_its_last_task():
    turned = tlenvs.pair("TLCartPole-rotated-v0")
    earlier = bundle_of(planned("sf_gpi", "dqn", turned))

    def onward(shift):
        pair = tlenvs.pair(tlenvs.domain(turned.target, shifts=[shift]), source=turned.target)
        return planned("sf_gpi", "dqn", pair, earlier).trial_phases()

    assert len(onward({"mass": {"scale": 2}})) == 1
    with pytest.raises(ValueError, match="another mapping"):
        onward(turned.target.shifts[0])


def test_a_mapping_is_asked_only_about_states_that_occur():
    def on_the_track(obs):
        assert (abs(obs[..., 0]) < 2.6).all()
        return obs

    maps = {"obs_to_source": lambda obs: obs, "obs_to_target": on_the_track}
    mapping = tlenvs.Mapping(HEAVY.source, HEAVY.target, **maps)
    assert "origin" in bundle_of(planned("epopt", "ppo", HEAVY, mapping=mapping)).extras


def test_a_source_of_the_earlier_run_cannot_pass_for_a_new_target():
    pair = tlenvs.pair("TripMix")
    earlier = bundle_of(planned("usfa", "dqn", pair))
    held_out = tlenvs.pair(pair.sources[1], source=pair.source)
    with pytest.raises(ValueError, match="other sources"):
        planned("usfa", "dqn", held_out, earlier).trial_phases()
