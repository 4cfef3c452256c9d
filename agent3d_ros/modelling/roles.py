"""The describer, the coder, the critic and the judge: each is a prompt, a model and a way to read the reply."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, SecretStr

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.modelling.programs import find_program
from agent3d_ros.modelling.runs import Attempt, ModellingRun, storable
from agent3d_ros.modelling.views import VIEWS
from agent3d_ros.settings import EndpointSettings, JudgeSettings, RoleSettings
from agent3d_ros.vlm.client import PROMPTS, Usage, Vlm
from agent3d_ros.vlm.endpoint import OPENAI_URL

NO_ENDPOINT = """No model is named for the {role}, and the built-in one is too small for this work. Use one of:
  Ollama:     ollama pull qwen2.5vl:32b, then --vlm-model qwen2.5vl:32b --vlm-url http://localhost:11434/v1
  llama.cpp:  llama-server -m MODEL.gguf --mmproj MMPROJ.gguf, then --vlm-model local --vlm-url http://localhost:8080/v1
  OpenAI:     set OPENAI_API_KEY, then --vlm-model gpt-4o"""
Score = Annotated[
    int, Field(ge=1, le=10), BeforeValidator(lambda score: max(1, round(score)) if _on_scale(score) else score)
]
Advice = Annotated[str, BeforeValidator(lambda said: "\n".join(map(str, said)) if isinstance(said, list) else said)]


def _on_scale(score: Any) -> bool:
    return type(score) in (int, float) and 0 <= score <= 10


class Critique(BaseModel):
    feedback: Advice
    score: Score


class Verdict(BaseModel):
    score: Score


CODER_TEMPERATURE = 1.0  # at 0, all candidates would be one program


class Role:
    def __init__(self, name: str, roles: RoleSettings | JudgeSettings, usual: EndpointSettings, usage: Usage) -> None:
        model, url, strategy = (getattr(roles, f"{name}_{part}") for part in ("model", "url", "strategy"))
        if not (model or usual.vlm_model):
            raise InputError(NO_ENDPOINT.format(role=name))
        self._prompt = f"{name}_{strategy}"
        files = [*PROMPTS.glob(f"{name}_*.txt"), *Path(usual.prompts or PROMPTS).glob(f"{name}_*.txt")]
        known = sorted({file.stem.partition("_")[2] for file in files})
        if strategy not in known:
            raise InputError(
                f"The {name} has no strategy '{strategy}'. Choose from {', '.join(known)}, "
                f"or write {self._prompt}.txt in a folder and pass that as --prompts."
            )
        # The usual key is not sent to another server.
        usual_key = usual.vlm_api_key.get_secret_value() if url in ("", usual.vlm_url, OPENAI_URL) else ""
        own = usual.changed(
            vlm_model=model or usual.vlm_model,
            vlm_url=url or usual.vlm_url,
            vlm_api_key=SecretStr(os.environ.get(f"AGENT3D_{name.upper()}_API_KEY", usual_key)),
            vlm_cache=False,  # one prompt must give many programs; the run's folder keeps what was paid for
            vlm_temperature=usual.vlm_temperature or (CODER_TEMPERATURE if name == "coder" else 0.0),
        )
        self.vlm = Vlm.connect(own)
        self.vlm.usage = usage  # the budget is for all roles together

    def prompt(self, **values: Any) -> str:
        return self.vlm.prompt(self._prompt, **values)


class Crew:
    def __init__(self, roles: RoleSettings, usual: EndpointSettings, describes: bool) -> None:
        self.usage = Usage()
        names = ["describer", "coder", "critic"] if describes else ["coder", "critic"]
        self.roles = {name: Role(name, roles, usual, self.usage) for name in names}

    def describe(self, request: str) -> str:
        role = self.roles["describer"]
        return storable(role.vlm.text(role.prompt(request=request), max_tokens=1500))

    def write(self, run: ModellingRun, base: Attempt | None, setbacks: Sequence[Attempt], with_facts: bool) -> str:
        """A first program, or a revision of `base`. `setbacks` are revisions of it that did no better."""
        if base is None:
            return self._code(run)
        if not with_facts:
            return self._code(run, code=base.code, feedback=base.feedback)
        return self._code(
            run,
            code=base.code,
            feedback=base.feedback,
            complaints=base.complaints,
            facts=base.facts.lines() if base.facts else [],
            setbacks=[" ".join([*attempt.complaints, attempt.feedback]).strip() for attempt in setbacks],
        )

    def repair(self, run: ModellingRun, code: str, complaints: Sequence[str]) -> str:
        return self._code(run, code=code, complaints=complaints)

    def critique(self, run: ModellingRun, pictures: Sequence[Array], measured: Attempt | None) -> Critique:
        """`measured` is the attempt, if the critic is to be told what was measured on it."""
        role = self.roles["critic"]
        facts = measured.facts.lines() if measured and measured.facts else []
        perceived = measured.perceived if measured else ""
        prompt = role.prompt(**_brief(run), views=list(VIEWS)[: len(pictures)], facts=facts, perceived=perceived)
        said = role.vlm.structured(prompt, pictures, Critique)
        return Critique(feedback=storable(said.feedback), score=said.score)

    def _code(self, run: ModellingRun, **given: Any) -> str:
        role = self.roles["coder"]
        values = dict.fromkeys(("code", "feedback", "complaints", "facts", "setbacks"), "") | given
        reply = role.vlm.text(role.prompt(**_brief(run), **values), max_tokens=4000)
        return storable(find_program(reply))


def _brief(run: ModellingRun) -> dict[str, Any]:
    """The values for the prompt model_brief.txt, which the coder and the critic share."""
    return {
        "request": run.request,
        "description": run.description,
        "wishes": [wish.text for wish in run.wishes],
        "colored": run.mode != "paper",
    }
