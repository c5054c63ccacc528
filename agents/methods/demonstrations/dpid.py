"""DPID: policy iteration as classification, from rollouts and from demonstrated actions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.least_squares import design, solver
from agents.backbones.linear import LinearModel
from agents.core.agent import Agent, Behaviour, Learner, Phase
from agents.core.envs import Envs, NativeEnvs, Outcome
from agents.core.layers import assign, to_numpy
from agents.core.replay import Ring
from agents.core.tasks import Task
from agents.methods.demonstrations._iteration import Labels, slippery_lock
from agents.methods.demos import DemonstrationSettings, demonstrations
from agents.methods.method import Context, Method
from tlenvs import Bundle, Pair

# Of the pull towards the last policy, which must decide only where all costs are equal.
_RIDGE = 1e-9


class DpidSettings(DemonstrationSettings):
    label_weight: float = Field(0.1, ge=0, description="α: the cost of a missed label, in return")
    rollout_states: int = Field(50, gt=0, description="States tried in one iteration")
    rollouts: int = Field(1, gt=0, description="Of each action from each of those states")
    rollout_length: int = Field(50, gt=0, description="Most steps of a rollout")


def classify(
    weights: np.ndarray, active: np.ndarray, q: np.ndarray, labels: Labels, label_weight: float
) -> np.ndarray:
    """Scores whose best action minimises the mean regret max Q̂ − Q̂(s, π(s)) plus α times the
    share of missed labels. They regress on the costs, which for a table is exact."""
    missed = np.arange(weights.shape[1]) != labels.action[:, None]
    costs = np.vstack([q.max(1, keepdims=True) - q, label_weight * missed])
    shares = np.concatenate([np.ones(len(q)) / len(q), labels.share])
    rows = design(np.vstack([active, labels.active]), np.zeros(len(costs), int), (len(weights), 1))
    weighted = rows.T * shares
    ridge = _RIDGE if active.shape[1] == 1 else 0.1 * shares.mean()
    return solver(weighted @ rows, ridge)(ridge * weights - weighted @ costs)


class Classifier(LinearModel):
    def export(self, seed: int) -> dict[str, Any]:
        """Its scores are no values."""
        return {"policy": super().export(seed)["policy"]}


class Trials(Learner):
    """One seed's rollouts of each action from each of `states`, and the policy that they yield.

    The states are drawn from the demonstrated ones and those that the last iteration passed.
    """

    remembered = ("updates", "states", "returns", "passed", "done", "time")

    def __init__(self, context: Context, agent: Agent, index: int, *shared: Any) -> None:
        super().__init__(every=1)
        self.config, self.gamma, self.index = context.config, agent.gamma, index
        self.perceive, self.weights = agent.model.perceive, agent.model.weights.detach()[index]  # type: ignore[operator]
        self.labels, self.shown, self.rng = shared
        self.passed: list[np.ndarray] = []
        self.done = self.time = 0
        self._draw_states()

    @property
    def job(self) -> tuple[int, int]:
        """The state and first action of the rollout under way."""
        return divmod(self.done % self.returns.size, self.returns.shape[1])

    def record(self, obs: np.ndarray, reward: float, terminated: bool) -> None:
        self.returns[self.job] += self.gamma**self.time * reward / self.config.rollouts
        self.time += 1
        if not terminated:
            self.passed.append(obs)

    def finish_rollout(self) -> None:
        self.done, self.time = self.done + 1, 0
        if self.done == self.returns.size * self.config.rollouts:
            self.learn()
            self._draw_states()

    def learn(self) -> None:
        tried = slice(None if self.done else 0)
        active = self.perceive(self.states).astype(np.intp)[tried]
        weights, weight = to_numpy(self.weights), self.config.label_weight
        assign(self.weights, classify(weights, active, self.returns[tried], self.labels, weight))
        self.updates += 1

    def _draw_states(self) -> None:
        pool = np.unique(np.concatenate([self.shown, *self.passed]), axis=0)
        self.states = self.rng.permutation(pool)[: self.config.rollout_states]
        self.returns = np.zeros((len(self.states), self.weights.shape[1]))
        self.passed, self.done, self.time = [], 0, 0


class _StagedEnvs(Envs):
    """An env for each seed, whose episodes are that seed's rollouts."""

    def __init__(self, envs: list[NativeEnvs], trials: list[Trials]) -> None:
        self.rows = list(zip(envs, trials, strict=True))
        self.latest: Any = None

    def start(self, seeds: list[int]) -> Any:
        pairs = zip(self.rows, seeds, strict=True)
        self.latest = np.concatenate([envs.start([seed]) for (envs, _), seed in pairs])
        for row in range(len(self.rows)):
            self._stage(row)
        return self.latest

    def step(self, actions: np.ndarray) -> Outcome:
        results = []
        for (envs, trials), action in zip(self.rows, actions[:, None], strict=True):
            obs, reward, terminated, truncated, info = envs.step(action)
            trials.record(obs, reward[0], terminated[0])
            truncated |= trials.time == trials.config.rollout_length
            results.append((obs, reward, terminated, truncated, info["reward_features"]))
        self.latest, rewards, terminated, truncated, features = map(
            np.concatenate, zip(*results, strict=True)
        )
        return self.latest, rewards, terminated, truncated, {"reward_features": features}

    def restart(self, ended: np.ndarray) -> Any:
        self.latest = self.latest.copy()
        for row in np.flatnonzero(ended).tolist():
            self.rows[row][1].finish_rollout()
            self._stage(row)
        return self.latest

    def _stage(self, row: int) -> None:
        envs, trials = self.rows[row]
        self.latest[row] = trials.states[trials.job[0]]
        envs.batch.set_observations(self.latest[row : row + 1])

    def state(self) -> dict[str, Any]:
        return {"rows": [envs.state() for envs, _ in self.rows]}

    def load_state(self, state: dict[str, Any]) -> None:
        for (envs, _), own in zip(self.rows, state["rows"], strict=True):
            envs.load_state(own)

    def close(self) -> None:
        for envs, _ in self.rows:
            envs.close()


@dataclass(frozen=True)
class _Staged(Task):
    trials: list[Trials] = field(kw_only=True)

    def envs(self, count: int, threads: int | None) -> Envs:
        assert self.domain is not None
        return _StagedEnvs([NativeEnvs(self.domain, 1, 1) for _ in range(count)], self.trials)


class TryThenFollow(Behaviour):
    """Each rollout's own first action, and the policy's after it."""

    def __init__(self, context: Context, model: Classifier) -> None:
        super().__init__()
        self.model, self.first = model, context.stack.zeros(1, 1)
        self.trials: Any = nn.ModuleList()

    def look(self, obs: Any) -> None:
        self.first.numpy()[:, 0, 0] = [trials.job[1] for trials in self.trials]

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        return {"action": torch.where(time[..., None] == 0, self.first, self.model.exploit(obs))}


def dpid(context: Context) -> list[Phase]:
    stack = context.stack
    model = Classifier(stack, context.settings.model_copy(update={"initial_value": 0.0}))
    behaviour = TryThenFollow(context, model)
    agent = Agent(stack, model, behaviour, Ring(stack, 1, 1), 1, context.settings.gamma)
    shared = Labels.of(context, agent), np.unique(demonstrations(context).observations, axis=0)
    generators = enumerate(stack.streams("rollout states"))
    trials = [Trials(context, agent, index, *shared, rng) for index, rng in generators]
    behaviour.trials.extend(trials)
    return [
        replace(
            context.on_target(agent),
            task=_Staged(**vars(stack.task), trials=trials),
            begin=lambda: [each.learn() for each in trials],  # type: ignore[func-returns-value]
        )
    ]


def _objection(pair: Pair, teachers: Sequence[Bundle], backbone: str) -> str | None:
    if not pair.target.markov or pair.target.observation_space.shape is None:
        return (
            "it resets the target to chosen states, and an observation there does not fix the "
            "state; use apid or rled"
        )
    return None


DPID = Method(
    name="dpid",
    paper="Chemali and Lazaric 2015",
    summary="Tries every action from chosen target states, and fits a classifier to the least "
    "regret and the fewest missed demonstrated actions.",
    knowledge=("demonstrations",),
    backbones=("lspi",),
    phases=dpid,
    settings=DpidSettings,
    differences=("R", "T", "μ0", "τ"),
    requires=_objection,
    deviations="The loss follows the survey and the paper's abstract. Over tile coding, the "
    "classifier regresses on the costs. The backbone gives only the features and γ. It resets the "
    "target to chosen states, which scratch cannot; every rollout step is counted.",
    cost="Each seed's env is stepped and set to a state on its own.",
    showcase=slippery_lock(
        env={"level": "easy", "length": 40, "source": {"id": "TLLock-v0", "length": 40}},
        trials=[{"label_weight": weight} for weight in (0.1, 1.0)],
        note="The commonest labels already make the best policy, a head start that an optimistic "
        "scratch makes up by mid-run; on a lock half as long the gain was not clear. Rollouts are "
        "dear: on `apid`'s slippery rooms it loses to scratch.",
    ),
)
