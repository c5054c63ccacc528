"""Policy sketches: a task is a list of symbols, and each symbol has one subpolicy with a STOP."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Behaviour, Collected, Learner, Phase
from agents.core.batch import Batch
from agents.core.layers import Net
from agents.core.part import Part
from agents.core.stack import Stack
from agents.methods import Context, Method, Showcase
from agents.methods.constants import release_constants
from agents.methods.keeping import keep, recall
from agents.methods.representation import _parts as parts
from agents.methods.representation._tags import Tagged, lanes_for
from tlenvs import Bundle, Domain, Pair
from tlenvs.knowledge.architectures import Subpolicies

_IMPOSSIBLE = -1e4
_RELUCTANCE_TO_STOP = 3.0
_LEAST_SHARE = 0.01
_MEMORY = 0.8


class SketchSettings(Settings):
    sketches: tuple[str, ...] = Field(
        (), description="A letter for each step: the sources', then the target's. (): the envs' own"
    )
    source_steps: int = Field(300_000, gt=0, description="Steps on all the sources together")
    patience: int = Field(25, gt=0, description="Steps after which a subpolicy must hand over")
    mastery: float = Field(0.8, description="Mean return of all tasks at which sketches lengthen")
    by_symbol: bool = Field(True, description="A subpolicy for each symbol; else one for all")


def joint_log_probabilities(logits: Tensor, has_next: Tensor) -> Tensor:
    """log p(k STOPs, then action a), as `[..., k·actions + a]`, since a STOP takes no env step.

    `logits[..., k, :]` are those of the k-th symbol left, with STOP last. The last cannot stop.
    """
    acts, stop = logits.split([logits.shape[-1] - 1, 1], -1)
    whole = torch.cat([acts, stop + _IMPOSSIBLE * (1 - has_next[..., None])], -1).log_softmax(-1)
    acts, stop = whole.split([logits.shape[-1] - 1, 1], -1)
    before = torch.cat([torch.zeros_like(stop[..., :1, :]), stop[..., :-1, :].cumsum(-2)], -2)
    return (before + acts).flatten(-2)


def task_shares(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Among the allowed tasks, in proportion to 1 − mean return (algorithm 2)."""
    need = allowed * ((1 - scores).clip(0) + _LEAST_SHARE)
    return need / need.sum(-1, keepdims=True)


class SketchActor(Part):
    """Features are the `length` symbols left (−1 past the end), the task, and the observation."""

    def __init__(self, length: int, tasks: int, subpolicies: Net) -> None:
        super().__init__()
        self.length, self.skipped, self.subpolicies = length, length + tasks, subpolicies
        subpolicies.layers[-1].bias.detach()[..., -1] = -_RELUCTANCE_TO_STOP

    def forward(self, features: Tensor) -> Tensor:
        left = features[..., : self.length]
        every = self.subpolicies(features[..., self.skipped :]).movedim(1, -2)
        picked = left.clamp(min=0).long()[..., None].expand(*left.shape, every.shape[-1])
        has_next = torch.cat([left[..., 1:] >= 0, torch.zeros_like(left[..., :1]) > 0], -1)
        return joint_log_probabilities(every.gather(-2, picked), has_next.float())


class TaskCritics(Part):
    """One linear baseline for each task."""

    def __init__(self, length: int, tasks: int, values: Net) -> None:
        super().__init__()
        self.length, self.skipped, self.values = length, length + tasks, values

    def forward(self, features: Tensor) -> Tensor:
        values = self.values(features[..., self.skipped :])
        return (values * features[..., self.length : self.skipped]).sum(-1, keepdim=True)


class Following(Behaviour):
    """Keeps each env's place in its sketch. `table[env, place]` are the symbols left there."""

    def __init__(self, stack: Stack, model: Tagged, table: np.ndarray, patience: int) -> None:
        envs, length, _ = table.shape
        super().__init__(choice=1, left=length)
        self.model, self.patience, self.actions = model, patience, stack.actions.count
        self.table = stack.tensor(table).flatten(0, 1)
        self.first_rows = stack.tensor(np.arange(envs) * length)
        self.last = stack.tensor((table[:, 0] >= 0).sum(-1) - 1)
        self.place, self.age = nn.Buffer(stack.zeros(envs)), nn.Buffer(stack.zeros(envs))
        self.noise = stack.noise("sketch actions", "uniform", envs, length * self.actions)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        age = self.age * (time > 0)
        tired = age >= self.patience
        place = (self.place * (time > 0) + tired).minimum(self.last)
        left = self.table.index_select(0, (place + self.first_rows).long().flatten())
        left = left.view(*place.shape, -1)
        choice = self.model.actor(torch.cat([left, self.model.encode(obs)], -1)).sample(
            self.noise()
        )
        stops = (choice[..., 0] / self.actions).floor()
        self.place.copy_(place + stops)
        self.age.copy_(1 + age * (stops + tired == 0))
        return {"action": choice - stops[..., None] * self.actions, "choice": choice, "left": left}


class SketchModel(Tagged):
    """It is evaluated on the last of its sketches. `modules` gives each symbol's subpolicy."""

    def __init__(
        self, agent: Agent, sketches: Sequence[str], modules: dict[str, int], patience: int
    ) -> None:
        super().__init__(agent, range(len(sketches)), len(sketches))
        self.sketch, self.modules_of, self.patience = sketches[-1], modules, patience
        self.length, self.seeds = max(map(len, sketches)), agent.stack.size
        self.actions = agent.stack.actions
        self.feature_width += self.length

    def with_features(self, batch: Batch) -> Batch:
        batch = super().with_features(batch)
        now, then = (torch.cat([batch.left, f], -1) for f in (batch.features, batch.next_features))
        return batch.replace(features=now, next_features=then)

    def export(self, seed: int) -> dict[str, Any]:
        net: Any = self.actor.net.subpolicies
        networks = [net.export(seed, module) for module in self.modules_of.values()]
        made = Subpolicies([*self.modules_of], networks, self.patience, self.encoder.export(seed))
        return {"extras": {"subpolicies": made}}

    def evaluator(self, episodes: int) -> Callable[[Any], np.ndarray]:
        def following(seed: int) -> Callable[[Any], np.ndarray]:
            try:
                made = self.export(seed)["extras"]["subpolicies"]
            except ValueError:  # Weights that are not finite; the loop then flags the seed.
                return lambda obs: np.zeros(episodes, int)
            return made.follow(self.sketch)

        policies, states = [*map(following, range(self.seeds))], self.observations.states

        def act(obs: Any) -> np.ndarray:
            rows = self.observations.rows(obs)
            rows = (rows == np.arange(states) if states else rows).reshape(self.seeds, episodes, -1)
            chosen = [policy(own) for policy, own in zip(policies, rows, strict=True)]
            return self.actions.for_env(np.concatenate(chosen)[:, None])

        return act


class Curriculum(Learner):
    """Weights the tasks' steps: short sketches first, and weak tasks most."""

    remembered = (*Learner.remembered, "longest", "weights")

    def __init__(self, agent: Agent, sketches: Sequence[str], mastery: float) -> None:
        super().__init__(every=agent.learners["rollouts"].every)  # type: ignore[arg-type]
        self.lengths, self.mastery = np.array([*map(len, sketches)]), mastery
        self.returns = parts.EpisodeReturns(agent.stack.size, agent.envs)
        self.longest = np.full((agent.stack.size, 1), self.lengths.min())
        self._weigh(np.zeros((agent.stack.size, len(sketches))))

    def note(self, step: Collected) -> np.ndarray:
        self.returns.note(step)
        return self.weights

    def learn(self) -> None:
        returns, shape = self.returns, (len(self.longest), -1, len(self.lengths))
        total, count = (each.reshape(shape).sum(1) for each in (returns.total, returns.count))
        # Successes end sooner, so no score holds until every env has ended an episode.
        scores = total / count.clip(1e-9) * returns.count.all(1, keepdims=True)
        mastered = (scores > self.mastery) | (self.lengths > self.longest)
        self.longest = (self.longest + mastered.all(1, keepdims=True)).clip(max=self.lengths.max())
        returns.total, returns.count = _MEMORY * returns.total, _MEMORY * returns.count
        self._weigh(scores)
        self.updates += 1

    def _weigh(self, scores: np.ndarray) -> None:
        shares = task_shares(scores, self.lengths <= self.longest) * len(self.lengths)
        self.weights = np.tile(shares, self.returns.count.shape[1] // len(self.lengths)).ravel()


def _sketched(context: Context, sketches: Sequence[str], symbols: list[str], steps: int) -> Agent:
    config, tasks, length = context.config, len(sketches), max(map(len, sketches))
    modules = {symbol: index * config.by_symbol for index, symbol in enumerate(symbols)}

    def architecture(
        stack: Stack, name: str, hidden: Any, outputs: int, *more: Any, **options: Any
    ) -> Part:
        if name == "critic":
            return TaskCritics(length, tasks, Net(stack, name, [], tasks, *more, last_gain=0.01))
        options["members"] = max(modules.values()) + 1
        return SketchActor(length, tasks, Net(stack, name, hidden, outputs + 1, *more, **options))

    envs = lanes_for(context.settings.envs, tasks)
    agent = context.backbone(steps=steps, architecture=architecture, envs=envs)
    agent.model = model = SketchModel(agent, sketches, modules, config.patience)
    padded = [[modules[symbol] for symbol in sketch] + [-1] * 2 * length for sketch in sketches]
    table = [[row[place : place + length] for place in range(length)] for row in padded]
    agent.behaviour = Following(
        agent.stack, model, np.array(table * (envs // tasks)), config.patience
    )
    return agent


def _sketch_of(domain: Domain) -> str:
    with closing(domain.simulator()) as simulator:
        if sketch := getattr(simulator, "sketch", None):
            return sketch
    raise ValueError(
        f"{domain.id} has no sketch; pass sketches=[...], with a letter for each step of each "
        "source's task and then of the target's"
    )


def _inherit(agent: Any, learned: nn.ModuleDict) -> None:
    parts.copy_all(agent.model.actor.parameters(), learned["actor"].parameters())
    parts.take_normalizer(agent.model, learned)
    release_constants(agent.model.encoder.plain, agent.model.actor.net.subpolicies.layers[:1])


def sketches(context: Context) -> list[Phase]:
    config, domains = context.config, [*context.pair.sources, context.pair.target]
    *known, wanted = config.sketches or [*map(_sketch_of, domains)]
    if len(known) + 1 != len(domains) or not all([*known, wanted]):
        raise ValueError(f"sketches needs {len(domains)} texts: each source's, then the target's")
    symbols = sorted({*"".join(known)})
    if strangers := ", ".join(sorted({*wanted} - {*symbols})):
        raise ValueError(f"no source's sketch has {strangers}, which {wanted!r} needs; add one")
    kept: Any = context.earlier and context.earlier.extras["subpolicies"]
    if kept and kept.symbols != symbols:
        raise ValueError(
            f"the bundle has subpolicies for {', '.join(kept.symbols)}, but the sources' sketches "
            f"have {', '.join(symbols)}; use the sources of its run"
        )
    source = _sketched(context, known, symbols, config.source_steps)
    source.learners["curriculum"] = curriculum = Curriculum(source, known, config.mastery)
    source.annotations["weight"] = Annotation(None, curriculum.note)
    agent = _sketched(context, [wanted], symbols, context.stack.steps)
    agent.learned = learned = nn.ModuleDict(
        {n: getattr(source.model, n) for n in ("actor", "encoder")}
    )
    keep(agent, "sketches", learned)
    target = replace(context.on_target(agent), begin=partial(_inherit, agent, learned))
    if recall(context, "sketches", learned):
        return [target]
    tasks = [context.source_task(index) for index in range(len(known))]
    return [context.together(source, tasks, config.source_steps, "sources"), target]


def _objection(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    if not isinstance(pair.target.action_space, Discrete):
        return "STOP is one more choice beside the actions, so those must be Discrete"
    return parts.needs_vectors(pair, teachers, backbone)


SKETCHES = Method(
    name="sketches",
    paper="Andreas, Klein and Levine 2017",
    knowledge=(),
    backbones=("ppo", "a2c", "trpo"),
    phases=sketches,
    settings=SketchSettings,
    summary="Learns a subpolicy for each symbol of the sources' sketches, and chains them anew.",
    differences=("R", "T"),
    regime="zero-shot",
    requires=_objection,
    several_sources=True,
    deviations=(
        "Every source keeps its envs, and the curriculum weights their losses where the paper "
        "draws tasks. The last subpolicy cannot stop, since the env ends the episode. The "
        "backbone's update replaces plain policy gradients, and goes on in the target."
    ),
    cost="Every symbol's subpolicy runs on every step.",
    showcase=Showcase(
        "ObjectsRecombined",
        "ppo",
        16_384,
        off={"by_symbol": False},
        settings={
            "source_steps": 200_000,
            "hidden": [48],
            "gamma": 0.9,
            "envs": 64,
            "rollout": 16,
            "batch_size": 256,
            "epochs": 2,
            "normalize": False,
        },
        grid={"learning_rate": [1e-3, 3e-3, 1e-2, 3e-2], "entropy_weight": [0.0, 0.01]},
        trials=[{"learning_rate": 1e-2, "entropy_weight": 0.01}],
        evaluations=4,
        episodes=20,
        note="Scratch's greedy policy never collects the three objects in order, at any setting.",
    ),
)
