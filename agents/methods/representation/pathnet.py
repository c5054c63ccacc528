"""PathNet: evolve paths through a grid of modules, and freeze the best for the next task."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Collected, Learner, Phase
from agents.core.layers import Linear, Net, to_numpy
from agents.core.part import Part
from agents.core.stack import Stack
from agents.methods import Context, Method, Showcase
from agents.methods.constants import release_constants
from agents.methods.keeping import keep, recall
from agents.methods.origins import EVERYTHING, MEANING
from agents.methods.representation import _parts as parts
from agents.methods.representation._tags import Tagged
from tlenvs import knowledge

_LONGEST_JUMP = 2


class PathNetSettings(Settings):
    layer_modules: int = Field(6, gt=0, le=64, description="M, the modules in each hidden layer")
    path_modules: int = Field(2, gt=0, description="N, the genes of a path in each layer")
    tournament: int = Field(2, gt=1, description="Paths that meet in one tournament")
    trial_episodes: int = Field(2, gt=0, description="Episodes that make up a path's fitness")
    mutation: float = Field(1.0, ge=0, description="A gene mutates with this chance over N·L")
    source_steps: int = Field(200_000, gt=0, description="Steps of evolution on each source")
    reuses_path: bool = Field(True, description="Freeze and keep the earlier tasks' best paths")


def mutated(genes: np.ndarray, modules: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Each of the [L, N] genes moves by up to ±2 with the chance `rate` / (N·L)."""
    jumps = rng.integers(-_LONGEST_JUMP, _LONGEST_JUMP + 1, genes.shape)
    return (genes + jumps * (rng.random(genes.shape) < rate / genes.size)) % modules


class Paths(Part):
    """`active[seed, path, layer, module]` is 1 on a path and on the `frozen` modules.

    Each env has a path, and the last one is the best so far.
    """

    def __init__(self, stack: Stack, envs: int, layers: int, modules: int) -> None:
        super().__init__()
        self.active = nn.Buffer(stack.zeros(envs + 1, layers, modules))
        self.frozen = nn.Buffer(stack.zeros(layers, modules))


class PathNetwork(Net):
    """Each hidden layer is the sum of its active modules, and the last layer is the task's own."""

    def __init__(
        self,
        paths: Paths,
        stack: Stack,
        name: str,
        hidden: list[int],
        outputs: int,
        activation: Any,
        last_gain: float,
    ) -> None:
        count, widths = paths.frozen.shape[-1], module_widths(hidden)
        super().__init__(
            stack, name, [], outputs, activation, inputs=widths[-1], last_gain=last_gain
        )
        self.paths, generators = parts.Shared(paths), stack.streams(f"{name} modules")
        sizes = pairwise([parts.feature_count(stack.observations), *widths])
        self.grid = [Linear(stack, generators, (1, i, count * o), None) for i, o in sizes]
        self.registered_grid = nn.ModuleList(self.grid)

    def transform(self, rows: Tensor, member: int | None) -> Tensor:
        active = self.paths.part.active
        tags, rows = rows[..., : active.shape[1]], rows[..., active.shape[1] :]
        for layer, on in zip(self.grid, active.unbind(2), strict=True):
            outputs = self.activate(layer(rows)).view(
                -1, on.shape[-1], layer.bias.shape[-1] // on.shape[-1]
            )
            chosen = (tags @ on).view(-1, on.shape[-1], 1)
            rows = (chosen * outputs).sum(1).view(*rows.shape[:2], -1)
        return self.layers[0](rows)

    def spread(self, marks: Tensor) -> dict[Tensor, Tensor]:
        """For each parameter of the grid, the `[seeds, layers, modules]` marks of its entries."""
        spread: dict[Tensor, Tensor] = {}
        for layer, own in zip(self.grid, marks.unbind(1), strict=True):
            width = layer.bias.shape[-1] // own.shape[-1]
            units = own[..., None].expand(-1, -1, width).flatten(1)[:, None, None]
            spread |= dict.fromkeys(layer.parameters(), units)
        return spread

    def export(self, seed: int, member: int = 0, scale: Any = 1.0, shift: Any = 0.0) -> Any:
        """The best path, as a perceptron whose layers are its modules side by side."""
        weights, biases, summed = [], [], 1
        for layer, on in zip(self.grid, to_numpy(self.paths.part.active[seed, -1]), strict=True):
            whole = parts.one_layer(layer, seed)
            units = on.repeat(whole.outputs // len(on)) > 0
            weights.append(np.tile(whole.weights[0][:, units], (summed, 1)))
            biases.append(whole.biases[0][units])
            summed = int(on.sum())
        head = super().export(seed, member, scale, shift)
        weights.append(np.tile(head.weights[0], (summed, 1)))
        return knowledge.MLP(weights, biases + head.biases, self.activation)


def module_widths(hidden: list[int]) -> list[int]:
    """Half the backbone's, so that a path of two modules has as many units as scratch."""
    return [-(-size // 2) for size in hidden]


class Evolution(Learner):
    """After each rollout's updates, tournaments among the paths whose fitness is known."""

    remembered = (*Learner.remembered, "genes", "fitness")

    def __init__(self, agent: Agent, paths: Paths, config: PathNetSettings) -> None:
        super().__init__(every=agent.learners["rollouts"].every)  # type: ignore[arg-type]
        stack, self.paths, self.config = agent.stack, paths, config
        self.nets, self.optimizer = parts.nets_of(agent.model), agent.steps["actor"].optimizer
        self.generators, self.tensor = stack.streams("evolution"), stack.tensor
        self.returns = parts.EpisodeReturns(stack.size, agent.envs)
        shape = *paths.active.shape[1:3], config.path_modules
        self.genes = np.stack(
            [rng.integers(config.layer_modules, size=shape) for rng in self.generators]
        )
        self.genes[:, -1] = self.genes[:, 0]
        self.fitness = np.full((stack.size, agent.envs), -np.inf)
        self.express()

    def note(self, step: Collected) -> np.ndarray:
        self.returns.note(step)
        return step.reward

    def learn(self) -> None:
        returns, config = self.returns, self.config
        tried = returns.count >= config.trial_episodes
        self.fitness = np.where(tried, returns.total / returns.count.clip(1), self.fitness)
        self.genes, lost = self.genes.copy(), np.zeros_like(tried)
        for genes, fitness, beaten, rng in zip(
            self.genes, self.fitness, lost, self.generators, strict=True
        ):
            known = rng.permutation(np.flatnonzero(np.isfinite(fitness)))
            if len(known):
                genes[-1] = genes[known[fitness[known].argmax()]]
            for start in range(0, len(known) - config.tournament + 1, config.tournament):
                group = known[start : start + config.tournament]
                winner = group[fitness[group].argmax()]
                for loser in group[group != winner]:
                    genes[loser] = mutated(
                        genes[winner], config.layer_modules, config.mutation, rng
                    )
                    beaten[loser] = True
        self.fitness[lost] = -np.inf
        returns.total, returns.count = (
            returns.total * ~(tried | lost),
            returns.count * ~(tried | lost),
        )
        # An episode that began on the old path says little of the new one.
        returns.running = np.where(lost, np.nan, returns.running)
        self.updates += 1
        self.express()

    def express(self) -> None:
        """Switch the paths on, and let only those of their modules learn that are not frozen."""
        paths = self.paths
        on = (self.genes[..., None] == np.arange(self.config.layer_modules)).any(-2)
        paths.active.copy_(self.tensor(on).maximum(paths.frozen[:, None]))
        learning = paths.active[:, :-1].amax(1) - paths.frozen
        self.optimizer.mask({p: m for net in self.nets for p, m in net.spread(learning).items()})


def _evolving(context: Context, steps: int) -> Agent:
    config, settings = context.config, context.settings
    paths = Paths(context.stack, settings.envs, len(settings.hidden), config.layer_modules)
    agent = context.backbone(steps=steps, architecture=partial(PathNetwork, paths))
    agent.model = model = Tagged(agent, range(agent.envs), agent.envs + 1)
    model.paths = paths
    agent.learners["evolution"] = evolution = Evolution(agent, paths, config)
    agent.annotations["paid"] = Annotation(None, evolution.note)
    return agent


@torch.no_grad()
def _inherit(agent: Any, before: Any) -> None:
    """The best path of the task before, and all that was frozen then. The rest starts anew."""
    frozen = before.model.paths.active[:, -1]
    agent.model.paths.frozen.copy_(frozen)
    for net, old in zip(*map(parts.nets_of, (agent.model, before.model)), strict=True):
        for (own, kept), theirs in zip(net.spread(frozen).items(), old.spread(frozen), strict=True):
            own.copy_(torch.where(kept > 0, theirs, own))
    parts.take_normalizer(agent.model, before.model)
    # Frozen modules need the inputs that they read to stay as they were.
    release_constants(
        agent.model.encoder.plain, (net.grid[0] for net in parts.nets_of(agent.model))
    )
    agent.learners["evolution"].express()


def _policy_of(agent: Agent, seed: int) -> knowledge.Policy:
    return agent.model.export(seed)["policy"]


def pathnet(context: Context) -> list[Phase]:
    config, settings = context.config, context.settings
    if not settings.hidden or settings.envs < config.tournament:
        raise ValueError(
            "pathnet needs hidden layers, and an env for each of a tournament's"
            f" {config.tournament} paths; raise envs or set hidden"
        )
    agent = _evolving(context, context.stack.steps)
    if not config.reuses_path:
        return [context.on_target(agent)]
    earlier = [_evolving(context, config.source_steps) for _ in context.teachers]
    # A sequence lists its latest task first.
    places = reversed(range(len(earlier)))
    phases = [
        context.on_source(a, config.source_steps, i) for a, i in zip(earlier, places, strict=True)
    ]
    phases.append(context.on_target(agent))
    for index, before in enumerate(earlier, 1):
        heir = phases[index].agent
        phases[index] = replace(phases[index], begin=partial(_inherit, heir, before))
    agent.source_model = earlier[-1].model
    keep(agent, "pathnet", agent.source_model)
    keep(agent, "pathnet target", agent.model)
    # In a task sequence, the earlier run's target is this one's latest source.
    goes_on = context.earlier and context.earlier.domain == context.pair.source
    name, same = ("pathnet target", MEANING) if goes_on else ("pathnet", EVERYTHING)
    if recall(context, name, agent.source_model, same):
        earlier, phases = earlier[-1:], phases[-1:]
    for index, before in enumerate(reversed(earlier)):
        agent.kept[f"source policy {index}"] = partial(_policy_of, before)
    return phases


PATHNET = Method(
    name="pathnet",
    paper="Fernando et al. 2017",
    knowledge=(),
    backbones=("ppo", "a2c"),
    phases=pathnet,
    settings=PathNetSettings,
    summary="Evolves paths through shared modules, and freezes each source's best for reuse.",
    differences=("S", "A", "R", "T"),
    requires=parts.needs_vectors,
    several_sources=True,
    deviations=(
        "The population is the backbone's envs, and tournaments follow each rollout in step. "
        "Modules are dense; actor and critic have a grid each, and share the path. The mutation "
        "rate and its range follow third-party code."
    ),
    cost="Envs follow different paths, so all six modules of a layer are computed, not only a "
    "path's two.",
    showcase=Showcase(
        "CartPoleLengths",
        "ppo",
        8000,
        off={"reuses_path": False},
        settings={"source_steps": 12_000, "rollout": 50, "batch_size": 100, "epochs": 4},
        grid={"learning_rate": [3e-4, 1e-3, 3e-3, 1e-2]},
        trials=[{"learning_rate": 1e-3}, {"learning_rate": 3e-3}],
        evaluations=8,
        episodes=3,
        note="Without the frozen paths, evolving a population learns more slowly than scratch.",
    ),
)
