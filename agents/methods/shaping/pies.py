"""Policy-invariant explicit shaping: advice biases the choice of actions, less and less."""

from pydantic import Field
from torch import Tensor, nn

from agents.backbones.temporal_difference import sarsa
from agents.core.agent import Agent, Behaviour, Phase
from agents.methods.method import Context, Method
from agents.methods.shaping._advice import agreement
from agents.methods.shaping._dynamic import DynamicSettings, Guided, annotated, learn_potential
from agents.methods.shaping._stages import GREEDY
from agents.methods.showcase import Showcase


class PIESSettings(DynamicSettings):
    advice_episodes: int = Field(100, gt=0, description="Episodes over which ξ falls from 1 to 0")


class Weaning(Behaviour):
    """Acts on Q − ξΦ, and lowers ξ by 1 / `episodes` with each episode."""

    def __init__(self, agent: Agent, model: Guided, episodes: int) -> None:
        super().__init__()
        self.inner, self.factor, self.episodes = agent.behaviour, model.factor.detach(), episodes
        self.finished = nn.Buffer(agent.stack.zeros(1, 1) - agent.envs)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        self.finished.add_((time == 0).float().sum(1)[:, None, None])
        self.factor.copy_((self.finished / self.episodes - 1).clamp(-1.0, 0.0))
        return self.inner.decide(obs, time)


def pies(context: Context) -> list[Phase]:
    agent = context.backbone()
    potential = learn_potential(context, agent, annotated(context, agent, agreement(context)))
    agent.behaviour = Weaning(agent, Guided(agent, potential, -1.0), context.config.advice_episodes)
    if context.build is sarsa:
        agent.steps["critic"].look_ahead = potential.look_ahead
    return [context.on_target(agent)]


PIES = Method(
    name="pies",
    paper="Behboudian, Satsangi, Taylor, Harutyunyan and Bowling 2020",
    knowledge=("policy",),
    backbones=("sarsa", "q_learning", "dqn"),
    phases=pies,
    settings=PIESSettings,
    deviations="Under dqn, Φ is a network fitted to replayed steps, and ξ starts to fall after "
    "the random warm-up.",
    summary="Learns Q from the true reward and Φ from a bonus for the teacher's action, and acts "
    "on Q − ξΦ while ξ falls to 0.",
    differences=("R", "T", "μ0", "τ"),
    cost="It learns a second action-value function, and reads both to act.",
    showcase=Showcase(
        "TLMountainCar-gravity-v0",
        "sarsa",
        8000,
        off={"advice_scale": 0},
        settings=GREEDY | {"tiles": 4},
        grid={"learning_rate": [0.5, 0.9], "trace_decay": [0.8, 0.9, 0.95]},
        trials=[
            {
                "advice_scale": 5,
                "potential_rate": 0.02,
                "trace_decay": decay,
                "epsilon_start": 0.1,
                "epsilon_end": 0.1,
            }
            for decay in (0, 0.8)
        ],
    ),
)
