"""A pair's source and target, side by side under one policy and one seed."""

import io
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tlenvs import registry
from tlenvs.catalogue.opengl import require_backend
from tlenvs.checks.driving import held_actions
from tlenvs.domains import Domain, resolve
from tlenvs.envs.single import DomainEnv, limited_env
from tlenvs.files import write_atomically
from tlenvs.knowledge import NoTeacher, knowledge_for
from tlenvs.pairs import Pair

Policy = Callable[[Any], Any]

_FRAMES_A_SECOND = 20
_CAPTION_HEIGHT = 36


def camera_env(domain: Domain, size: int) -> DomainEnv:
    """An env that draws itself, if it is MuJoCo's then `size` pixels square and quickly."""
    simulator = domain.simulator()
    simulator.close()
    if "rgb_array" not in simulator.render_modes:
        raise ValueError(f"{domain.id} has no picture to show; try `tlenvs describe`")
    env = limited_env(domain, "rgb_array")
    if getattr(simulator, "model", None) is not None:
        require_backend()
    if hasattr(env.simulator, "renderer_of"):
        options, model = env.options, env.model
        options.width = options.height = size
        cameras = [model.camera(index).name for index in range(model.ncam)]
        if options.camera_id is None and options.camera_name is None and "track" in cameras:
            options.camera_name = "track"
            # In a square, the model's own lens cuts off the ant's legs and the swimmer's tail.
            model.camera("track").fovy[:] = 58
        # Without a GPU, full shadows take several times as long as all the rest.
        env.mujoco_renderer.model.vis.quality.shadowsize = 0
    return env


def picture(env: DomainEnv, size: int) -> Image.Image:
    """The env as it is now, in a square."""
    return ImageOps.pad(Image.fromarray(env.render()), (size, size), color="white")


def policies_of(pair: Pair, policy: str | None, seed: int) -> tuple[str, Policy, Policy]:
    """The policy's name, and the policy as the source and as the target take it.

    By default it is the source's expert, or random actions where there is none.
    """
    if policy != "random":
        try:
            teacher = knowledge_for(pair.source, policy or "expert")
        except NoTeacher:
            if policy is not None:
                raise
        else:
            name = Path(policy or "expert").name
            return name, teacher.policy, teacher.through(pair.mapping).policy
    space = pair.source.action_space
    first, second = (held_actions(space, np.random.default_rng(seed)) for _ in range(2))
    carry = pair.mapping.action_to_target
    return "random", lambda _: next(first), lambda _: carry(next(second))


def write_film(
    pair: Pair, path: Path, policy: str | None, seconds: float, size: int, seed: int
) -> str:
    """Write the GIF, and return the name of the policy that it shows."""
    name, *policies = policies_of(pair, policy, seed)
    count = max(1, round(seconds * _FRAMES_A_SECOND))
    ends = zip(("source", "target"), (pair.source, pair.target), policies, strict=True)
    # One after the other, since two MuJoCo renderers would have to take turns with OpenGL.
    sides = [
        list(islice(_frames(domain, act, f"{end}: {_title(domain)}", size, seed), count))
        for end, domain, act in ends
    ]
    longest = max(map(len, sides))
    rows = zip(*(islice(chain(side, repeat(side[-1])), longest) for side in sides), strict=True)
    frames = [Image.fromarray(np.hstack(row)) for row in rows]
    durations = [1000 // _FRAMES_A_SECOND] * (longest - 1) + [1000]
    buffer = io.BytesIO()
    frames[0].save(
        buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    write_atomically(path, buffer.getvalue())
    return name


def _title(domain: Domain) -> str:
    """The id, and the level if the domain is at one."""
    levels = registry.LEVELS if registry.entry(domain.id).family else ()
    found = [level for level in levels if resolve(domain.id, level=level) == domain]
    return ", ".join([domain.id, *found[:1]])


def _frames(domain: Domain, policy: Policy, title: str, size: int, seed: int) -> Iterator[Any]:
    """One episode in real time, so that robots with different time steps keep pace."""
    with camera_env(domain, size) as env:
        observation, _ = env.reset(seed=seed)
        steps_a_frame = env.metadata["render_fps"] / _FRAMES_A_SECOND
        step, total, due, ending = 0, 0.0, 0.0, ""
        while True:
            yield _captioned(picture(env, size), title, f"step {step}, return {total:.1f}{ending}")
            if ending:
                return
            due += steps_a_frame
            while step + 1 <= due and not ending:
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                step, total = step + 1, total + reward
                ending = ", terminated" if terminated else ", truncated" if truncated else ""


def _captioned(image: Image.Image, *lines: str) -> np.ndarray:
    framed = ImageOps.expand(image, (2, _CAPTION_HEIGHT, 2, 2), "white")
    draw = ImageDraw.Draw(framed)
    widest = max(draw.textlength(line, ImageFont.load_default(13)) for line in lines)
    font = ImageFont.load_default(13 * min(1, (image.width - 4) / widest))
    draw.multiline_text((4, 2), "\n".join(lines), "black", font, spacing=3)
    return np.asarray(framed)
