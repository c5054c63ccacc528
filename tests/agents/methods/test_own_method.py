"""A user's own method in a folder: edited code must not get the old code's result back."""

import pytest

import agents

SOURCE = """
WEIGHT = 1.0

def bonus(batch):
    return WEIGHT * batch.time

def make(scale):
    def phases(context):
        agent = context.backbone()
        agent.relabels.append(lambda b: b.replace(reward=b.reward + scale * bonus(b)))
        return [context.on_target(agent)]
    return phases

phases = make(0.5)
"""


def run(source, out):
    module = {}
    exec(source, module)
    method = agents.Method("mine", "Mine", (), ("q_learning",), module["phases"])
    settings = {"steps": 8, "seeds": 1, "threads": 1, "evaluations": 0}
    return agents.transfer("TLRooms-v0", method, out=out, **settings)


@pytest.mark.parametrize(
    "edit", [("= 1.0", "= 2.0"), ("0.5", "0.6"), ("reward +", "reward -"), (".time", ".task")]
)
def test_an_edited_method_is_another_method(edit, tmp_path):
    run(SOURCE, tmp_path)
    run("# A remark changes nothing.\n" + SOURCE, tmp_path)
    with pytest.raises(ValueError, match="holds a run with method_code="):
        run(SOURCE.replace(*edit), tmp_path)
