"""Deep successor reinforcement learning: learned features, whose weights alone are fitted anew."""

from functools import partial

from pydantic import Field

from agents.core.agent import Phase
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.representation._deep_features import (
    DeepFeatures,
    FeatureSettings,
    feature_step,
    successor_steps,
)
from agents.methods.representation._stages import SMALL_ROOMS, with_settings
from agents.methods.representation._successors import beginning, kept_arrays, library_agent
from agents.methods.representation._weights import LearnedFeatureSettings, target_weights
from agents.methods.showcase import Showcase


class DSRSettings(FeatureSettings, LearnedFeatureSettings):
    refresh: bool = Field(True, description="Keep learning ψ on the target; else only w")


def dsr(context: Context) -> list[Phase]:
    learned, model, phases = DeepFeatures(context), DeepFeatures(context), []
    if kept_arrays(context, "dsr"):
        recall(context, "dsr", learned)
    else:
        steps = {"features": feature_step(context, learned), **successor_steps(context, learned)}
        budget = context.config.source_steps
        phases.append(context.on_source(library_agent(context, learned, steps, budget), budget))

    steps = successor_steps(context, model) if context.config.refresh else {}
    agent = library_agent(context, model, steps)
    target_weights(context, agent, model, model, features=lambda batch: batch.next_features)
    keep(agent, "dsr", learned)
    inherit = partial(model.load_state_dict, learned.state_dict())
    return [*phases, beginning(context.on_target(agent), inherit, model.release_constants)]


DSR = Method(
    name="dsr",
    paper="Kulkarni et al. 2016",
    knowledge=(),
    backbones=("dqn",),
    phases=dsr,
    settings=DSRSettings,
    summary="Learns features from reconstruction and reward, and their successors; on the target "
    "it freezes the features and regresses the reward on them.",
    deviations="ψ keeps learning on the target, since it belongs to the source's policy; "
    "refresh=False fits w alone, as the paper does. The decoder is linear, replay does not "
    "favour rewarded steps, and the new w comes from ridge regression.",
    differences=("R",),
    regime="few-shot",
    cost="ψ has `features` outputs for each action, behind the network for φ.",
    showcase=Showcase(
        pair="RoomsRevalued",
        **with_settings(SMALL_ROOMS, source_steps=10_000, features=48),
        off={"reward_weights": "inherited"},
        trials=[
            {"learning_rate": 3e-3, "ridge": 0.1},
            {"learning_rate": 3e-3, "ridge": 1.0},
        ],
    ),
)
