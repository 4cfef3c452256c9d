"""Every request to a VLM: prompts, cache, budget, validation and repair."""

import hashlib
import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from agent3d_ros.core.errors import BudgetError, InputError, ReplyError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import data_url, from_jpeg, shrunk, to_jpeg
from agent3d_ros.settings import EndpointSettings
from agent3d_ros.vlm.local import LocalModel
from agent3d_ros.vlm.messages import Call, Message, Model, Reply, Schema, ToolSpec, estimate_tokens
from agent3d_ros.vlm.structured import Shape, is_whole_json, parse, strict_schema, without_thoughts

log = logging.getLogger(__name__)
T = TypeVar("T")
PROMPTS = Path(__file__).parent / "prompts"
THINKING_TOKENS = 8000  # added to the limit, once a model is seen to need more
KEPT_EXCHANGES = 5000  # in the transcript
KEPT_PICTURES = 200  # the first ones that are sent
KEPT_PICTURE_PX = 512


@dataclass
class Usage:
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False


_spent_in_process: Counter[str] = Counter()


def tokens_spent() -> int:
    """At all endpoints, by this process so far."""
    return _spent_in_process.total()


class Vlm:
    def __init__(self, model: Model, settings: EndpointSettings) -> None:
        self._prompts = Path(settings.prompts or PROMPTS).expanduser()
        if not self._prompts.is_dir():
            raise InputError(
                f"--prompts {settings.prompts} is not a folder. Copy the files to change from {PROMPTS} into one."
            )
        retired = self._prompts / "ask.txt"
        if retired.exists():
            log.warning("%s is not used. Change a copy of %s instead.", retired, PROMPTS / "agent.txt")
        self.model = model
        self._settings = settings
        self.usage = Usage()
        self.transcript: list[dict[str, Any]] = []
        self._unattached: list[tuple[dict[str, Any], list[bytes]]] = []  # exchanges, and their pictures as JPEG
        self._kept_pictures = 0
        self._lock = threading.Lock()
        self._extra_tokens = 0
        self._reserved_tokens = 0  # for the requests that are under way
        self._cache_works = True

    @classmethod
    def connect(cls, settings: EndpointSettings) -> "Vlm":
        """The named endpoint, or else the local model. Nothing is loaded or sent until the first request."""
        if not settings.vlm_model:
            return cls(LocalModel(settings.local_vlm, settings.device, settings.vlm_timeout_s), settings)
        from agent3d_ros.vlm.endpoint import Endpoint

        return cls(Endpoint(settings), settings)

    @property
    def is_small(self) -> bool:
        """The local model reads neither marks nor long instructions, and writes no JSON."""
        return isinstance(self.model, LocalModel)

    def prompt(self, name: str, **values: Any) -> str:
        def source(file: str) -> str:
            own = self._prompts / file
            return read_text(own if own.exists() else PROMPTS / file)

        prompts = jinja2.Environment(
            loader=jinja2.FunctionLoader(source), undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        try:
            return prompts.get_template(f"{name}.txt").render(values).strip()
        except jinja2.TemplateError as error:
            raise InputError(
                f"The prompt {name}.txt cannot be filled in: {error}. It may use {', '.join(values)}."
            ) from error

    def text(self, prompt: str, pictures: Sequence[Array] = (), max_tokens: int = 500) -> str:
        request = Message("user", prompt, pictures)
        return self._ask([request], None, lambda said: without_thoughts(said.text), max_tokens)

    def structured(
        self,
        prompt: str,
        pictures: Sequence[Array],
        shape: type[Shape],
        check: Callable[[Shape], None] = lambda reply: None,
        choices: Mapping[str, Sequence[Any]] | None = None,
        max_tokens: int = 1000,
        subject: object = None,
    ) -> Shape:
        """`check` raises ValueError, in words for the model, when a well-formed reply is still unusable."""

        def read(said: Reply) -> Shape:
            reply = parse(said.text, shape)
            check(reply)
            return reply

        request = Message("user", prompt, pictures, subject=subject)
        return self._ask([request], strict_schema(shape, choices or {}), read, max_tokens)

    def converse(self, messages: Sequence[Message], tools: Sequence[ToolSpec], max_tokens: int) -> Message:
        """The model's next message. Raises NoTools."""

        def read(said: Reply) -> Message:
            return Message("assistant", without_thoughts(said.text), calls=said.calls, thoughts=said.thoughts)

        return self._ask(list(messages), None, read, max_tokens, tools)

    def attach_pictures(self, screen: Callable[[Array], Array]) -> None:
        """Give the exchanges so far their pictures, as URLs under "sent". None gets there but through `screen`."""
        with self._lock:
            due, self._unattached = self._unattached, []
        for exchange, jpegs in due:
            exchange["sent"] = [data_url(screen(from_jpeg(jpeg)), 70) for jpeg in jpegs]

    def _ask(
        self,
        request: list[Message],
        schema: Schema | None,
        read: Callable[[Reply], T],
        max_tokens: int,
        tools: Sequence[ToolSpec] = (),
    ) -> T:
        """`read` raises ValueError for an unusable reply. Such a reply is not cached, so a rerun can get past it."""
        entry = self._cache_entry(request, schema, max_tokens, tools)
        if self._settings.vlm_cache:
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # absent or damaged
                kept = json.loads(entry.read_bytes())
                calls = [Call(**call) for call in kept.get("calls", ())]
                cached = Reply(kept["reply"], 0, 0, calls=calls, thoughts=dict(kept.get("thoughts", {})))
                result = read(cached)
                self._record(request[-1], cached, is_cached=True)
                return result

        messages = request
        for _ in ("first attempt", "repair"):
            extra = self._extra_tokens
            reply = self._complete(messages, schema, max_tokens + extra, tools)
            if _unfinished(reply, schema) and not extra:
                # A reasoning model needs the room every time, and each reply that is cut off is paid for.
                self._extra_tokens = THINKING_TOKENS
                reply = self._complete(messages, schema, max_tokens + THINKING_TOKENS, tools)
            try:
                _check_complete(reply, schema)
                result = read(reply)
            except ValueError as error:
                problem = str(error)
                said = reply.text[:1000] if reply.cut_off else reply.text
                repair = self.prompt("repair", problem=problem, json=bool(schema))
                messages = [*request, Message("assistant", said.strip() or "(nothing)"), Message("user", repair)]
            else:
                self._keep(entry, reply)
                return result
        raise ReplyError(
            f"{self.model.name} gave no usable reply, even when asked again ({problem}). It said: {reply.text[:200]!r}"
        )

    def _keep(self, entry: Path, reply: Reply) -> None:
        """A reply that is paid for is used, whether or not it can be kept."""
        kept = {"reply": reply.text, "calls": list(map(asdict, reply.calls)), "thoughts": reply.thoughts}
        try:
            if self._settings.vlm_cache:
                replace_file(entry, json.dumps(kept).encode())
        except OSError as error:
            if self._cache_works:
                log.warning(
                    "Replies cannot be kept in %s (%s), so a rerun pays again. Set AGENT3D_CACHE to another folder.",
                    entry.parent,
                    error.strerror,
                )
            self._cache_works = False

    def _complete(
        self, messages: list[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec]
    ) -> Reply:
        budget = self._settings.vlm_budget_tokens
        expected = estimate_tokens(messages) + len(json.dumps(tools)) // 4
        with self._lock:
            spent = self.usage.input_tokens + self.usage.output_tokens
            if budget and not self.is_small and spent + self._reserved_tokens + expected > budget:
                raise BudgetError(
                    f"Stopped: {spent} tokens are spent, and the next request would pass the budget of {budget}. "
                    "Raise --vlm-budget-tokens and run again; cached replies cost nothing."
                )
            self._reserved_tokens += expected
        try:
            reply = self.model.complete(messages, schema, max_tokens, tools)
            self._record(messages[-1], reply, is_cached=False)
        finally:
            with self._lock:
                self._reserved_tokens -= expected
        return reply

    def _record(self, request: Message, reply: Reply, is_cached: bool) -> None:
        text = reply.text + "".join(f"\n{call.name} {call.arguments}" for call in reply.calls)
        exchange = {"prompt": request.text, "pictures": len(request.pictures), "reply": text, "cached": is_cached}
        with self._lock:
            self.transcript.append(exchange)
            del self.transcript[:-KEPT_EXCHANGES]
            if 0 < len(request.pictures) <= KEPT_PICTURES - self._kept_pictures:
                self._kept_pictures += len(request.pictures)
                jpegs = [to_jpeg(shrunk(picture, KEPT_PICTURE_PX)) for picture in request.pictures]
                self._unattached.append((exchange, jpegs))
            if is_cached:
                self.usage.cached += 1
                return
            self.usage.calls += 1
            self.usage.input_tokens += reply.input_tokens
            self.usage.output_tokens += reply.output_tokens
            self.usage.estimated |= reply.estimated
            if not self.is_small:
                _spent_in_process[self.model.name] += reply.input_tokens + reply.output_tokens

    def _cache_entry(
        self, request: list[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec]
    ) -> Path:
        pictures = [picture for message in request for picture in message.pictures]
        key: list[Any] = [self.model.name, request[0].text, schema, max_tokens, [each.shape for each in pictures]]
        key += [[message.text, list(map(asdict, message.calls))] for message in request[1:]] + list(tools)
        digest = hashlib.sha256(json.dumps([self._settings.vlm_temperature, *key]).encode())
        for picture in pictures:
            digest.update(picture.tobytes())
        return cache_folder("replies") / f"{digest.hexdigest()}.json"


def _unfinished(reply: Reply, schema: Schema | None) -> bool:
    return reply.cut_off and not (schema and is_whole_json(reply.text))


def _check_complete(reply: Reply, schema: Schema | None) -> None:
    if reply.declined:
        raise ValueError("the request was declined")
    if _unfinished(reply, schema):
        raise ValueError("the reply is too long and was cut off")
    if not (without_thoughts(reply.text) or reply.calls):
        raise ValueError("the reply is empty")
